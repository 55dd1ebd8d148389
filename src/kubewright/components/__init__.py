"""Components turn their inputs into child resources: once, here, for every language."""
