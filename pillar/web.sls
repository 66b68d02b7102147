sites:
  shop:
    port: 8080
    domains:
      - shop.example.com
      - www.example.com

instances:
  sessions: {port: 6380}
  pages: {port: 6381}
  queue: {port: 6382}
