# A minion chooses its own grains, so secrets are assigned by id, which its key proves.
base:
  '*':
    - common
  'web*':
    - web
  'db*':
    - db
