# The example tree that `brine demo` applies. Every path starts at the grain `demo_root`, a folder that stands
# for one host's `/`, so that it needs no root and cannot touch a real system.
base:
  '*':
    - common
  'role:web':
    - match: grain
    - web
  'role:db':
    - match: grain
    - db
