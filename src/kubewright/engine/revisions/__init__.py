"""Every run that writes is a numbered revision: recording one, and reading it back for `history` and `rollback`."""
