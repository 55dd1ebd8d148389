"""Carrying out a plan: the rounds of `up`, deletes, `destroy` and rollback."""
