"""The git side of a workspace: objects, trees, commits and refs."""
