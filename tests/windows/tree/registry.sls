setting:
  reg.present:
    - name: HKLM\SOFTWARE\Mixed
    - vname: Motto
    - vdata: {{ pillar.get('motto', 'none') }}
