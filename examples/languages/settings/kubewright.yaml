name: guide
runtime: yaml
config:
  user: {type: string}
  password: {type: string, secret: true}
resources:
  db:
    type: kubernetes:core/v1:Secret
    properties:
      stringData: {url: "postgres://${user}:${password}@db"}
