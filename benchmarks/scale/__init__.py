"""A very long history and a very large tree: `python -m benchmarks.scale`."""
