"""One module for each feature, each with a `register(registry)`. See the package above."""
