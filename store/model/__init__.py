"""Values only: entries, snapshots, plans, errors and paths. Nothing here touches the disk."""
