"""Finds or installs the programs that kubewright runs."""
