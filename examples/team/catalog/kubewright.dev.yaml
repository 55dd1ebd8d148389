namespace: catalog-dev
config:
  scale: {min_replicas: 1, max_replicas: 2}
  storage: 1Gi
  protect_database: false
  sample_products: [Teapot, Baker's dozen]
