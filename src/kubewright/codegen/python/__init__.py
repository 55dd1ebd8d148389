"""Python: a stub with the types, and a small module for run time."""
