"""A release that the real Helm installs and keeps, with a diff and drift for each of its objects."""
