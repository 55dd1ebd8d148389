config:
  user: shop
secrets:
  password: {env: DB_PASSWORD}
