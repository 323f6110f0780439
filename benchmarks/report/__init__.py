"""One module to a section. Its `run(size)` yields headers, rows and pictures as it goes."""
