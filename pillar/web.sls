sites:
  shop:
    port: 8080
    domains:
      - shop.example.com
      - www.example.com
