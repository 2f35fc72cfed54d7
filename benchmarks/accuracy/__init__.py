"""How often recover and bisect find one real breaking edit: `python -m benchmarks.accuracy`."""
