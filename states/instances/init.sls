# Several instances of one service on a host: brine exec 'web*' state.apply instances
# Each has states of its own, so each has a result of its own. They restart side by side.
{% set folder = grains['demo_root'] ~ '/etc/cache' %}

{% for name, instance in pillar['instances'].items() %}
cache-{{ name }}:
  file.managed:
    - name: {{ folder }}/{{ name }}.conf
    - contents: port {{ instance.port }}
    - makedirs: True

  # Stands for `systemctl restart cache@{{ name }}`.
  cmd.run:
    - name: cp {{ name }}.conf {{ name }}.running
    - cwd: {{ folder }}
    - parallel: True
    - onchanges:
      - file: cache-{{ name }}
{% endfor %}
