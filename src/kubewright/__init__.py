"""Kubernetes infrastructure as code."""
