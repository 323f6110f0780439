"""Accuracy on real data with the default settings, over seeds 0 to 2."""

import numpy as np

from benchmarks.cases import suite
from benchmarks.cases.forgetting import MEASURES, forgetting
from benchmarks.cases.methods import ESTIMATORS, set_accuracies
from benchmarks.data import BENCHMARK_NAMES, SPECIAL, MissingData, data_folder

_MEAN = "mean of the 15"


class _BySet:
    """`measure(dataset)` gives one value for each of the second parameter's."""

    timeout = 1800

    def table(self, datasets):
        try:
            data_folder()
        except MissingData:
            return {}
        values = {dataset: self.measure(dataset) for dataset in datasets}
        return values | {_MEAN: np.mean([values[name] for name in BENCHMARK_NAMES], 0)}

    def setup(self, *_):
        data_folder()

    def track_value(self, table, dataset, column):
        return float(table[dataset][self.params[1].index(column)])


class Accuracy(_BySet):
    params = [[*BENCHMARK_NAMES, _MEAN, *SPECIAL], list(ESTIMATORS)]
    param_names = ["dataset", "method"]
    unit = "%"

    def setup_cache(self):
        return self.table([*BENCHMARK_NAMES, *SPECIAL])

    def measure(self, dataset):
        return set_accuracies(dataset, ESTIMATORS)


class Suite(_BySet):
    params = [[*suite.SETS, _MEAN], list(suite.MEASURES)]
    param_names = ["dataset", "measure"]
    unit = "%"

    def setup_cache(self):
        return self.table(suite.SETS)

    def measure(self, dataset):
        return suite.measure(dataset)


class Forgetting(_BySet):
    params = [[*BENCHMARK_NAMES, _MEAN], list(MEASURES)]
    param_names = ["dataset", "measure"]

    def setup_cache(self):
        return self.table(BENCHMARK_NAMES)

    def measure(self, dataset):
        return forgetting(dataset)
