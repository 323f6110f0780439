"""What the two continual methods call: fitted rows, constraints, stable numbers, a predictor."""
