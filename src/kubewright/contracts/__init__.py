"""What the engine asks of providers, components and clouds, and the values that pass between them."""
