"""Importing, compiling and loading the compiled kernels."""

from benchmarks.cases.methods import ESTIMATORS
from benchmarks.cases.startup import first_fit_seconds, import_seconds


class Import:
    unit = "seconds"

    def track_beyond_sklearn(self):
        return import_seconds()


class FirstFit:
    params = list(ESTIMATORS)
    param_names = ["method"]
    unit = "seconds"

    def setup_cache(self):
        return {name: first_fit_seconds(name) for name in ESTIMATORS}

    def track_compiling(self, seconds, name):
        return seconds[name][0]

    def track_loading(self, seconds, name):
        return seconds[name][1]
