"""Which change did this: search, blame, and the way from a failure to the edit behind it."""
