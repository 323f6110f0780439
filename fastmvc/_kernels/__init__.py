"""Compiled loops: serial, free of the GIL, arrays in and arrays out.

They check nothing and import nothing from the layers above.
"""
