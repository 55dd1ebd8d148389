name: guide
runtime: yaml
resources:
  east:
    type: pulumi:providers:kubernetes
    properties: {kubeconfig: east.yaml, context: admin}
  west:
    type: gke:Cluster
    properties: {project: shop, location: us-west1}
  base:
    type: kubernetes:kustomize/v2:Directory
    properties: {directory: base, namespace: shop}
    options: {cluster: "${west}"}
  db:
    type: kubernetes:helm.sh/v3:Release
    properties: {chart: "oci://registry.example/db", values: {size: 0}, timeout: 60, disableCRDHooks: true}
  settings:
    type: kubernetes:core/v1:ConfigMap
    get: {id: shop/settings}
    options: {cluster: "${east}"}
  api:
    type: kubernetes:core/v1:Service
    get: {from: "${base}", id: shop/api}
  dns:
    type: kubernetes:apps/v1:DeploymentPatch
    properties:
      metadata: {name: dns}
      spec: {replicas: 2, strategy: null, minReadySeconds: null}
    options:
      dependsOn: ["${base}", "${db}"]
      cluster: ${east}
      protect: true
      retainOnDelete: false
      ignoreChanges: [spec.replicas]
      replaceOnChanges: [spec.selector]
      timeouts: {create: 90, delete: 0.5}
      skipAwait: false
      waitFor: [condition=Available]
      restartOn: ["${settings}"]
      adopt: true
      forceConflicts: true
