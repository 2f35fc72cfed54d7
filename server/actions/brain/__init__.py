"""Backing up an agent's own state, and bringing it back."""
