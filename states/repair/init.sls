# A file that is put right as soon as anyone changes it. The master needs this in its configuration:
#
#   reactor:
#     - 'salt/beacon/*/repair/*': [salt://repair/react.sls]
{% set path = grains.get('demo_root', '') ~ '/etc/guarded.conf' %}

guarded:
  file.managed:
    - name: {{ path }}
    - contents: 'allow_guests = no'
    - mode: '0644'
    - makedirs: True

repair:
  beacon.present:
    - save: True
    - beacon_module: inotify
    - files:
        {{ path }}:
          mask: [modify, attrib]
    - coalesce: True
    # Otherwise each repair would set off another.
    - disable_during_state_run: True
    - require:
      - file: guarded
