"""Waiting for objects: shared watches feed the pure rules of `kubewright.readiness`."""
