"""Turning what changed into snapshots, each with one cause."""
