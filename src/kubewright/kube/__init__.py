"""The Kubernetes API client: kubeconfig, credentials, discovery, reads, writes, watches and retries."""
