"""Run by itself, since it needs a browser and no tree: python -m benchmarks.timeline"""
