"""One module for each language. Each has `source(program)`, which gives a file's name and its text."""
