# Add `context: NAME`, so that this stack can only go to the production cluster.
namespace: platform-prod
config:
  domain: example.com
  priority: 100000
