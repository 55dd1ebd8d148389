name: guide
runtime: yaml
resources:
  crd:
    type: kubernetes:yaml/v2:ConfigFile
    properties: {file: crd.yaml}
  nightly:
    type: kubernetes:guide.example.com/v1:Backup
    properties:
      spec: {schedule: "0 3 * * *", keep: 7}
outputs:
  name: ${nightly.metadata.name}
