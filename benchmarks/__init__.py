"""Measures Brickwork beside its peers, and writes docs/benchmarks.md."""
