{% set root = grains['demo_root'] %}

log-folder:
  file.directory:
    - name: {{ root }}/var/log
    {%- if grains['kernel'] != 'Windows' %}
    - mode: '0750'
    {%- endif %}
    - makedirs: True

motd:
  file.managed:
    - name: {{ root }}/etc/motd
    - source: salt://common/files/motd.jinja
    - template: jinja
    - makedirs: True
