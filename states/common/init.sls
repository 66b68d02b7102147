{% set root = grains['demo_root'] %}

log-folder:
  file.directory:
    - name: {{ root }}/var/log
    - mode: '0750'
    - makedirs: True

motd:
  file.managed:
    - name: {{ root }}/etc/motd
    - source: salt://common/files/motd.jinja
    - template: jinja
    - makedirs: True
