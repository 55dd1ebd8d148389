"""Tests on a real kubelet. `make test-node` runs them, and `make test` does not."""
