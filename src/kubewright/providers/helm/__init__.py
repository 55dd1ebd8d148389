"""A Chart's hooks, and Releases that the real Helm installs and keeps."""
