# A file stands for the service here, and it is unhealthy while a file `broken` lies beside it.
{% set folder = grains['demo_root'] ~ '/run/app' %}

{{ folder }}:
  file.directory:
    - makedirs: True

restart:
  cmd.run:
    - name: date >started
    - cwd: {{ folder }}

healthy:
  cmd.run:
    - name: test -s started && test ! -e broken
    - cwd: {{ folder }}
    - retry: {attempts: 3, interval: 0.1}
    - require:
      - cmd: restart
