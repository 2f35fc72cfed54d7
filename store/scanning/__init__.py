"""Reading a workspace from disk: what is saved, and what changed."""
