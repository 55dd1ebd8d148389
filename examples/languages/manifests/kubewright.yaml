name: guide
runtime: yaml
resources:
  cache:
    type: kubernetes:yaml/v2:ConfigFile
    properties: {file: cache.yaml}
  service:
    type: kubernetes:core/v1:Service
    get: {from: "${cache}", id: cache}
  web:
    type: kubernetes:core/v1:ConfigMap
    properties:
      data: {CACHE_HOST: "${service.spec.clusterIP}"}
    options:
      dependsOn: ["${cache}"]
