"""Pushing to and fetching from a git remote, and the secret scan that comes before a push."""
