"""The SQLite side of a workspace: an index of its commits, with runs and plans."""
