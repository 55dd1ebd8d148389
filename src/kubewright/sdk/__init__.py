"""The Python SDK, with which a program declares its graph. The public names are exported by `kubewright`."""
