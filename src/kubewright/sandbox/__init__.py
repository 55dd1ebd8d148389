"""A real control plane as ordinary processes, with a simulated node."""
