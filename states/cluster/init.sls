# An orchestration: brine run state.orchestrate cluster
# The database host makes a token, and the web hosts join with it. No log, event or stored job shows it.
control:
  salt.state:
    - tgt: db1
    - sls: cluster.control
    - register: {name: control, secret: True}

workers:
  salt.state:
    - tgt: web*
    - sls: cluster.join
    - pillar:
        join_token: __result__(control:db1:token:stdout)
