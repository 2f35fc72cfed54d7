"""Committing with the person's own git. Nothing that the server or the recorder imports runs it."""
