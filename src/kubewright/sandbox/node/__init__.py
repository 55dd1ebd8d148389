"""The simulated node: it runs no containers, but reports what a kubelet and a cloud would."""
