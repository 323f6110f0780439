"""The estimators: parameters, validation and fitted attributes."""
