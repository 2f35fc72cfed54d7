"""Backing up and restoring an agent's "brain": its memories, skills, jobs and conversations."""
