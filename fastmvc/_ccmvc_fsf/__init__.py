"""CCMVC-FSF. `algorithm.py` has the method."""
