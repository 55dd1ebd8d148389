"""Reading, comparing, writing and deleting each type of resource."""
