"""Fast multi-view clustering."""
