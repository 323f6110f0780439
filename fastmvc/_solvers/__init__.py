"""Iterations that several methods use. They take arrays, and know no view and no estimator."""
