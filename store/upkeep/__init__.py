"""Keeping the home small and sound: retention, packing, forgetting, checking and repair."""
