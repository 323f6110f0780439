"""Benchmarks: an asv suite, and `python -m benchmarks.report`, on the same cases."""
