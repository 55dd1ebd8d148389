name: guide
runtime: yaml
resources:
  jobs:
    type: kubernetes:helm.sh/v4:Chart
    properties:
      chart: ./queue
      values: {port: 5672}
  service:
    type: kubernetes:core/v1:Service
    get: {from: "${jobs}", id: jobs}
outputs:
  address: ${service.spec.clusterIP}
