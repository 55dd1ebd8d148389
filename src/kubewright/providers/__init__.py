"""One package for each type of resource: how it is read, compared, written and deleted."""
