config:
  replicas: 0
  ratio: 0.5
  paused: "true"
