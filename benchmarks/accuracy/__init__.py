"""How often recover and bisect find one injected fault: `python -m benchmarks.accuracy`."""
