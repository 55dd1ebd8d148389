name: shop
runtime: yaml
state: file:state.json
resources:
  prod:
    type: gke:Cluster
    defaultProvider: true
    properties: {project: acme, location: europe-west1-b, initialClusterVersion: "1.34"}
  work:
    type: gke:NodePool
    properties:
      cluster: ${prod}
      nodeCount: 2
      config: {machineType: e2-standard-4}
  widgets:
    type: kubernetes:yaml/v2:ConfigFile
    properties: {file: widgets.yaml}
  web:
    type: kubernetes:helm.sh/v4:Chart
    properties: {chart: chart}
outputs:
  kubeconfig: ${prod.kubeconfig}
