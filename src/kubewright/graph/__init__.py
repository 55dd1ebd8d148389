"""Plain data that every layer shares: nodes, identities, values, plans, events and errors. No I/O.

The modules that the Python SDK imports use only the standard library, because it also runs in a project's environment.
"""
