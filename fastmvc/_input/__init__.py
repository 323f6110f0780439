"""From what the user passed to checked views whose rows are matched by sample."""
