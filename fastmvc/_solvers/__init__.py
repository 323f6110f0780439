"""Iterations and their block steps. They take arrays and an executor, and know no estimator."""
