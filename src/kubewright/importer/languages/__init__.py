"""One module for each language. Each has `source(program)`, which returns a file's name and its text."""
