"""The experiments of the CCMVC-FSF and CICAG papers: `python -m benchmarks.reproduce`."""
