name: guide
runtime: yaml
config:
  replicas: {type: integer, default: 3}
  paused: {type: boolean}
  ratio: {type: number}
  image: {type: string, default: "nginx:1.27"}
resources:
  edges:
    type: kubernetes:apps/v1:Deployment
    properties:
      metadata: {labels: {}}
      spec:
        replicas: ${replicas}
        paused: ${paused}
        selector: {matchLabels: {app: edges}}
        template:
          metadata: {labels: {app: edges}}
          spec:
            automountServiceAccountToken: false
            terminationGracePeriodSeconds: 9007199254740993
            volumes: [{name: scratch, emptyDir: {}}]
            containers:
              - name: app
                image: ${image}
                args: []
                env: [{name: EMPTY, value: ""}, {name: UNSET}]
                resources: {limits: {cpu: 500m}}
                readinessProbe: {tcpSocket: {port: 8080}}
                livenessProbe: {tcpSocket: {port: http}}
  source:
    type: kubernetes:core/v1:ConfigMap
    properties:
      data: {"8080": port, a.b: "<é & 😀>\n"}
  derived:
    type: kubernetes:apiextensions.k8s.io:CustomResource
    properties:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        annotations:
          copied: ${source.data["8080"]}
      data:
        text: 100% ${ratio} ${edges.spec.paused} ${source.data["a.b"]}
        json:
          fn::toJSON: {name: "${source.metadata.name}", list: [1, 2.5, null, {}, []], $ref: "#/a", $kw: [ref, 0]}
