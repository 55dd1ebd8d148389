"""A one-node cluster with a real kubelet and containerd, contained in namespaces and cgroups of its own."""
