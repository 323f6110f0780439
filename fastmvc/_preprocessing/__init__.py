"""From the raw rows of a view to a few principal components."""
