"""Parameters, fitted attributes and prediction, as the estimators share them."""
