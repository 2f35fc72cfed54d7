"""The user's own repository, which is only ever read: HEAD, the index and ignore files."""
