"""Whole-array operations. Blocks, padding, threads and Dask stay behind them."""
