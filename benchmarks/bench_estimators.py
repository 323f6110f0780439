"""Whole fits: time, peak memory and accuracy."""

from benchmarks.cases import methods, shapes
from benchmarks.cases.methods import CONTINUAL, ESTIMATORS, PLAIN, PLAIN_SAMPLES
from benchmarks.cases.suite import matched_f1
from benchmarks.data import load_fashion, long_tailed, synthetic


class _Fit:
    params = [list(ESTIMATORS)]
    param_names = ["method"]
    number, repeat, rounds, warmup_time = 1, (1, 3, 10.0), 1, 0

    def setup(self, name, *case):
        data = self.data(*case)
        self.fit, self.truth = self.clustering(name, data, *case), data[1]
        methods.warm_up(name)

    def clustering(self, name, data, *_):
        return methods.clustering(name, data)

    def time_fit(self, *_):
        self.fit()

    def peakmem_fit(self, *_):
        self.fit()

    def track_accuracy(self, *_):
        return methods.accuracy(self.truth, self.fit())

    track_accuracy.unit = "%"


class BesidePlain(_Fit):
    params = [[*ESTIMATORS, *PLAIN]]

    def data(self):
        return synthetic(PLAIN_SAMPLES)

    def clustering(self, name, data):
        return methods.clustering(name, data, **methods.AS_PLAIN.get(name, {}))


class FivePartitions(_Fit):
    params = [["CCMVCFSF"]]

    def data(self):
        return methods.five_partitions()


class Million(_Fit):
    def data(self):
        return synthetic(1_000_000)


class LongTailed(_Fit):
    params = [["FastMVC"]]

    def data(self):
        return long_tailed(1_000_000)

    def track_f1(self, _):
        return matched_f1(self.truth, self.fit())

    track_f1.unit = "%"


class Fashion(_Fit):
    def data(self):
        return load_fashion()

    def track_nmi(self, _):
        return methods.nmi(self.truth, self.fit())

    track_nmi.unit = "NMI"


class Shapes(_Fit):
    params = [list(ESTIMATORS), list(shapes.SHAPES)]
    param_names = ["method", "shape"]

    def data(self, shape):
        return shapes.SHAPES[shape].make(shapes.SHAPES[shape].n_samples)

    def clustering(self, name, data, shape):
        if name not in shapes.SHAPES[shape].methods:
            raise NotImplementedError
        return shapes.SHAPES[shape].clustering(name, data)


class AddView:
    params = [CONTINUAL, shapes.VIEWS_BEFORE]
    param_names = ["method", "views_before"]
    repeat, rounds = 3, 1

    def setup(self, name, n_before):
        self.add = shapes.adding_a_view(name, n_before)

    def time_add_view(self, *_):
        self.add()
