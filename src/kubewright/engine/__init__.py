"""Resolve, plan, apply. The engine knows no concrete provider, emits events and never prints."""
