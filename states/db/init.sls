{% set root = grains['demo_root'] %}

data-folder:
  file.directory:
    - name: {{ root }}/var/lib/postgresql
    {%- if grains['kernel'] != 'Windows' %}
    - mode: '0700'
    {%- endif %}
    - makedirs: True

# On a real host this would run `initdb`. `creates` makes it run only once.
initialise-database:
  cmd.run:
    - name: echo 17 > PG_VERSION
    - cwd: {{ root }}/var/lib/postgresql
    - creates: {{ root }}/var/lib/postgresql/PG_VERSION
    - require:
      - file: data-folder

database-config:
  file.managed:
    - name: {{ root }}/etc/postgresql/postgresql.conf
    - source: salt://db/files/postgresql.conf.jinja
    - template: jinja
    - makedirs: True

database-password:
  file.managed:
    - name: {{ root }}/etc/postgresql/password
    - contents_pillar: postgres:password
    {%- if grains['kernel'] != 'Windows' %}
    - mode: '0600'
    {%- endif %}
    - makedirs: True
