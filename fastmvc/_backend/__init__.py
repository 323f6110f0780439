"""Where block steps run: inline, on threads, or on Dask workers."""
