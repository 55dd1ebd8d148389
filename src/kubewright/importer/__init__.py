"""Writing a program from what exists already: find objects, clean them, hide their secrets, and spell them."""
