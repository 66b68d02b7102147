# The reaction to the beacon of init.sls. The master sets `id`, so a minion can ask only for its own repair.
repair:
  local.state.apply:
    - tgt: {{ [data['id']] | json }}
    - tgt_type: list
    - args:
      - mods: repair
      - queue: True
