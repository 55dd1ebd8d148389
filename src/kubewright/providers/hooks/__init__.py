"""A chart's hooks. Two hidden resources stand before and after its objects, and run them."""
