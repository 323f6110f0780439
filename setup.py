"""Builds the Cython kernels; everything else is in pyproject.toml."""

from Cython.Build import cythonize
from setuptools import Extension, setup

setup(ext_modules=cythonize([Extension("*", ["fastmvc/_kernels/*.pyx"])]))
