"""A connected cluster: its identity, its kinds, its vault, and the watches that waits share."""
