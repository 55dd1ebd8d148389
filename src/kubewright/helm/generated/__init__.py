"""The values that a chart generates: recorded where a template asks for them, and replayed to the same owner."""
