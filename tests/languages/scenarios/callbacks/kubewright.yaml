name: guide
runtime: yaml
resources:
  group:
    type: kubernetes:yaml/v2:ConfigGroup
    properties: {files: [group.yaml]}
    options:
      transforms:
        - {match: {metadata.name: dropped}, drop: true}
        - {set: {metadata.labels.team: shop}, options: {retainOnDelete: true}}
  api:
    type: kubernetes:core/v1:Service
    get: {from: "${group}", id: api}
  facts:
    type: kubernetes:core/v1:ConfigMap
    properties:
      data:
        names: {fn::join: [",", ["${api.spec.ports[0].name}", "${api.spec.ports[1].name}"]]}
        sum: "161"
        target: ${api.spec.ports[0].targetPort}
