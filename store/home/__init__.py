"""What all workspaces share: the registry, settings, the quota and the vault."""
