"""Patches: some fields of an object, held under a field manager of their own and restored afterwards."""
