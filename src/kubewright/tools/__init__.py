"""Finding or fetching the programs that kubewright runs."""
