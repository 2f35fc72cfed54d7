"""Trying something another way, in a new workspace."""
