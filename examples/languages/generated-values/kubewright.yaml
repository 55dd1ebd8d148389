name: guide
runtime: yaml
resources:
  password:
    type: kubewright:Password
    name: db
    properties: {length: 24, rotation: "2027-01"}
  ca:
    type: kubewright:Certificate
    properties: {isCA: true}
  web:
    type: kubewright:Certificate
    properties: {dnsNames: [web.example.com], ipAddresses: [10.0.0.7], days: 90, issuer: "${ca}"}
  db:
    type: kubernetes:core/v1:Secret
    properties:
      stringData: {url: "postgres://shop:${password.value}@db"}
  tls:
    type: kubernetes:core/v1:Secret
    properties:
      type: kubernetes.io/tls
      stringData: {tls.crt: "${web.cert}", tls.key: "${web.key}", ca.crt: "${web.ca}"}
outputs:
  password: ${password.value}
