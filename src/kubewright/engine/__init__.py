"""Expand, observe, plan, apply. It emits events and never prints."""
