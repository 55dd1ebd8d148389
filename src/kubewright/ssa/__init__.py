"""The rules of server-side apply, with no I/O: field sets, managers, normalising, diffs and the server's errors."""
