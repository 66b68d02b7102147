postgres:
  password: only-an-example
  settings:
    port: 5432
    max_connections: 100
    shared_buffers: 256MB
