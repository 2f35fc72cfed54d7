"""A large session database, backed up: `python -m benchmarks.backup`."""
