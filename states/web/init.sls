{% set root = grains['demo_root'] %}

include:
  - common

{% for name, site in pillar['sites'].items() %}
{{ name }}-pages:
  file.recurse:
    - name: {{ root }}/srv/www/{{ name }}
    - source: salt://web/files/site

{{ name }}-config:
  file.managed:
    - name: {{ root }}/etc/nginx/sites-available/{{ name }}
    - source: salt://web/files/site.conf.jinja
    - template: jinja
    - makedirs: True
    - context:
        site_name: {{ name }}
        site: {{ site | json }}
    - onchanges_in:
      - cmd: reload-nginx

{# Windows lets only administrators make a link. -#}
{% if grains['kernel'] != 'Windows' -%}
{{ name }}-enabled:
  file.symlink:
    - name: {{ root }}/etc/nginx/sites-enabled/{{ name }}
    - target: ../sites-available/{{ name }}
    - makedirs: True
    - require:
      - file: {{ name }}-config
{%- endif %}
{% endfor %}

# On a real host this would be `service.running` with `watch`.
reload-nginx:
  cmd.run:
    - name: echo reloaded >> nginx.log
    - cwd: {{ root }}/var/log
    - require:
      - file: log-folder
