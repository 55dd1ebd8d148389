name: guide
runtime: yaml
resources:
  platform:
    type: kubewright:StackReference
    properties: {stack: prod}
  web:
    type: kubernetes:core/v1:ConfigMap
    properties:
      data: {host: "shop.${platform.outputs.domain}"}
  registry:
    type: kubernetes:core/v1:Secret
    properties:
      stringData: {token: "${platform.outputs.token}"}
outputs:
  replicas:
    fn::default: ["${platform.outputs.replicas}", 2]
