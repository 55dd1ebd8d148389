"""Plain data that every layer shares: nodes, identities, values, plans, events and errors. No I/O."""
