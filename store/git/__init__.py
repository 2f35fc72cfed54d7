"""The user's own repository: its refs, index and ignore files. Reading it writes nothing."""
