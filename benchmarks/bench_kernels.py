"""The kernels and the functions of `ops`, beside their plain versions."""

from benchmarks.cases.baseline import VERSIONS
from benchmarks.cases.kernels import KERNELS
from benchmarks.cases.methods import PLAIN_SAMPLES
from benchmarks.cases.operations import OPERATIONS, SIZES, operations
from benchmarks.measure import added_peak


class _Call:
    repeat, rounds = (1, 5, 10.0), 1

    def setup(self, *case):
        self.call = self.prepare(*case)
        self.call()

    def time_call(self, *_):
        self.call()

    def track_added_peak(self, *_):
        # asv's own peakmem is the whole process's, which `setup` sets.
        return added_peak(self.call)[0]

    track_added_peak.unit = "bytes"


class Kernels(_Call):
    params = [list(KERNELS), VERSIONS]
    param_names = ["kernel", "version"]

    def prepare(self, name, version):
        return getattr(KERNELS[name](PLAIN_SAMPLES), version)


class OpsBesidePlain(_Call):
    params = [OPERATIONS, VERSIONS]
    param_names = ["function", "version"]

    def prepare(self, name, version):
        return getattr(operations(PLAIN_SAMPLES, recall=1)[name], version)


class OpsBySize(_Call):
    params = [OPERATIONS, SIZES]
    param_names = ["function", "n_samples"]

    def prepare(self, name, n_samples):
        return operations(n_samples)[name].fast


class KernelError:
    params = list(KERNELS)
    param_names = ["kernel"]
    unit = "relative error"

    def track_error(self, name):
        return KERNELS[name](PLAIN_SAMPLES).error()
