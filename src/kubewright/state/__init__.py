"""What is remembered of a stack: the document, the stores that hold it, their locks, and the vault."""
