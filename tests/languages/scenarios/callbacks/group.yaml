apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  ports: [{name: http, port: 80, targetPort: web}, {name: admin, port: 81, targetPort: 8081}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: dropped}
