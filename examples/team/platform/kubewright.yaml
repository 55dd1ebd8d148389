name: platform
runtime: python
description: What all applications of an environment share.
config:
  ingress_class: {default: nginx}
