"""FastMVC. `algorithm.py` has the method."""
