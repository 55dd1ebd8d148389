"""Tools for working on kubewright. Run each from the repository's root, as `python -m scripts.NAME`."""
