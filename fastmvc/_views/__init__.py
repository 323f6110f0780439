"""From what the user passed to checked, scaled and reduced rows."""
