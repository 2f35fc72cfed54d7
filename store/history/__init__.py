"""Questions about a timeline."""
