"""The model file: named arrays and values in a ZIP archive. See docs/model-file.md."""
