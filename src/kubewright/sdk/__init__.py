"""What a Python program uses to declare its graph. `kubewright` itself offers the public names."""
