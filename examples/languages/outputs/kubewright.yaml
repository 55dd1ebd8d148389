name: guide
runtime: yaml
variables:
  url: postgres://${db.spec.clusterIP}:${db.spec.ports[0].port}
resources:
  db:
    type: kubernetes:core/v1:Service
    properties:
      spec: {ports: [{port: 5432}]}
  web:
    type: kubernetes:core/v1:ConfigMap
    properties:
      data: {DB_URL: "${url}"}
outputs:
  url: ${url}
