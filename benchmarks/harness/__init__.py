"""What benchmarks share: the trees, the peers, the product, timing and the report."""
