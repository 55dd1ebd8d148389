"""Kubernetes objects, written by server-side apply."""
