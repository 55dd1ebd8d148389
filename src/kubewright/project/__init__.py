"""A project's files: what it is called, how it runs, and each stack's settings."""
