"""A 1 GB file: saving it beside restic, the memory that takes, and what a small change adds."""
