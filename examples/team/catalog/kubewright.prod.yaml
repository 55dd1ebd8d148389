# Add `context: NAME`, so that this stack can only go to the production cluster.
namespace: catalog-prod
config:
  scale: {min_replicas: 3, max_replicas: 20, cpu_percent: 60}
  storage: 50Gi
