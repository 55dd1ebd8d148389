"""A Chart's hooks. Two markers stand before and after its objects, and run them."""
