"""CICAG. `algorithm.py` has the method."""
