"""From a program's graph to resources: references, components, identities, and what is deferred."""
