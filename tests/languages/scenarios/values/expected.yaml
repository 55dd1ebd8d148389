apiVersion: apps/v1
kind: Deployment
metadata: {name: edges, labels: {}}
spec:
  replicas: 0
  paused: true
  selector: {matchLabels: {app: edges}}
  template:
    metadata: {labels: {app: edges}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 9007199254740993
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
        - name: app
          image: nginx:1.27
          args: []
          env: [{name: EMPTY, value: ""}, {name: UNSET}]
          resources: {limits: {cpu: 500m}}
          readinessProbe: {tcpSocket: {port: 8080}}
          livenessProbe: {tcpSocket: {port: http}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: source}
data: {"8080": port, a.b: "<é & 😀>\n"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: derived, annotations: {copied: port}}
data:
  text: "100% 0.5 true <é & 😀>\n"
  json: '{"$kw":["ref",0],"$ref":"#/a","list":[1,2.5,null,{},[]],"name":"source"}'
