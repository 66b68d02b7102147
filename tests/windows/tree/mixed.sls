{% set folder = 'C:/work' if grains['os'] == 'Windows' else '/tmp/linux' %}

greeting:
  file.managed:
    - name: {{ folder }}/greeting.txt
    - source: salt://files/greeting.jinja
    - template: jinja

site:
  file.recurse:
    - name: {{ folder }}/site
    - source: salt://files/site

announce:
  cmd.run:
    - name: echo changed
    - onchanges:
      - file: greeting

{% if grains['os'] == 'Windows' %}
include:
  - registry
{% endif %}
