# An orchestration: brine run state.orchestrate rolling pillar='{budget: 1}'
# One host at a time restarts and has to become healthy. Once more than `budget` have not, the rest are left alone.
restart:
  salt.state:
    - tgt: web*
    - sls: rolling.restart
    - batch: 1
    - allow_fail: {{ pillar.get('budget', 0) }}
    - failhard: True

announce:
  salt.runner:
    - name: event.send
    - tag: example/rolled
    - require:
      - salt: restart
