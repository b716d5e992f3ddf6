"""Measurements of mien beside other products. Run from the repository root: `python -m benchmarks.NAME`."""
