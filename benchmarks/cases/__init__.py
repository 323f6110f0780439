"""What is measured, for both the asv suite and the report."""
