namespace: platform-dev
config:
  domain: dev.example.com
  priority: 1000
