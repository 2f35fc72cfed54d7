"""Speed and memory, as ratios to peers measured in the same run: `python -m benchmarks`.

Each module here is one benchmark, with a `run(bench)` that yields rows. `harness/` holds what
they share.
"""
