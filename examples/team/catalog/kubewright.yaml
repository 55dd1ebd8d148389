name: catalog
runtime:
  name: python
  options:
    virtualenv: .venv  # Naming it makes a missing environment an error.
description: A read-only HTTP API for the shop's products.
config:
  protect_database: {default: true}
  sample_products: {default: []}
