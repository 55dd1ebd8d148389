"""Values that a chart makes up anew in each render, and how they keep what they were."""
