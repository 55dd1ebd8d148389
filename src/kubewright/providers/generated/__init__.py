"""Passwords and certificates, which are made once and kept in the vault."""
