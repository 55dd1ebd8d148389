"""Times kubewright beside kubectl, Helm and Terraform. Run `python -m bench --help`."""
