base:
  '*':
    - motto
