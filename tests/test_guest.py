"""Living in someone else's process."""

import gc
import io
import logging
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import fastmvc
from fastmvc import CICAG
from fastmvc._backend import resources
from fastmvc._backend.resources import thread_count
from fastmvc._backend.threads import parallel_map, running
from tests.data import ESTIMATORS, K, blobs, run_python

VIEWS = blobs(1200, noise=1.5)[0]


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_fits_from_several_threads_at_once(make):
    def fit(seed):
        return make(random_state=seed, n_jobs=2).fit_transform(VIEWS)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        assert_array_equal(list(pool.map(fit, [0, 1, 0, 1])), [fit(0), fit(1)] * 2)
        assert blas_threads() == before


def test_overlapping_blas_limits_are_lifted_by_the_last_to_end():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), running(1), running(1)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = blas_threads()
        second.__exit__(None, None, None)
        assert (during, blas_threads()) == ({1}, before)


def test_blas_is_restored_when_the_last_fit_ends_in_another_thread():
    before, first, second = blas_threads(), running(1), running(1)
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        context = copy_context()
        other.submit(context.run, second.__enter__).result()
        first.__exit__(None, None, None)
        during = blas_threads()
        other.submit(context.run, second.__exit__, None, None, None).result()
        assert (during, blas_threads()) == ({1}, before)


def test_a_finished_fit_leaves_other_threads_their_blas_limits():
    def limited(n_threads):
        with threadpool_limits(n_threads, "blas"):
            return blas_threads()

    with running(1):
        pass
    with ThreadPoolExecutor(1) as other:
        assert list(other.map(limited, [1, 2])) == [{1}, {2}]


class PerThreadBlas(threading.local):
    """A library whose limit holds only in the thread that sets it, as MKL's does."""

    user_api, internal_api, prefix, filepath, num_threads = "blas", "mkl", "mkl", "mkl", 8

    def info(self, **_):
        keys = "user_api", "internal_api", "prefix", "filepath", "num_threads"
        return {key: getattr(self, key) for key in keys}

    def set_num_threads(self, num_threads):
        self.num_threads = num_threads


def test_a_per_thread_blas_is_limited_in_every_thread_of_a_fit(monkeypatch):
    library, controller, both = PerThreadBlas(), ThreadpoolController(), threading.Barrier(2)
    controller.lib_controllers = [library]
    monkeypatch.setattr(resources, "ThreadpoolController", lambda: controller)
    monkeypatch.setattr(resources, "_blas", resources._blas.__wrapped__)
    with running(2):
        limits = parallel_map(lambda _: (both.wait(60), library.num_threads)[1], [0, 1])
    assert (limits, library.num_threads) == ([1, 1], 8)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fit_in_a_forked_child_after_one_in_the_parent():
    run_python("""
        import multiprocessing
        from tests.data import ESTIMATORS, blobs

        def fit():
            views = blobs(1200, noise=1.5)[0]
            return [e(4, random_state=0, n_jobs=2).fit_predict(views).tolist() for e in ESTIMATORS]

        expected = fit()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(fit).get(120) == expected
    """)


def test_models_travel_through_joblib():
    models = [estimator(K, random_state=0) for estimator in ESTIMATORS]
    fitted = joblib.Parallel(2, max_nbytes=100)(joblib.delayed(m.fit)(VIEWS) for m in models)
    for there, here in zip(fitted, models, strict=True):
        assert_array_equal(there.labels_, here.fit(VIEWS).labels_)
        assert_array_equal(there.predict(VIEWS), here.predict(VIEWS))


def test_a_read_only_install_with_no_writable_home(tmp_path):
    package, blocked = tmp_path / "fastmvc", tmp_path / "file"
    skipped = shutil.ignore_patterns("__pycache__", "*.c")
    shutil.copytree(Path(fastmvc.__file__).parent, package, ignore=skipped)
    # Permissions do not bind root; a file in a folder's place binds everyone.
    for path in (blocked, package / "_kernels" / "__pycache__"):
        path.touch()
    code = """
        import sys
        sys.path.insert(0, sys.argv[1])
        import fastmvc
        assert fastmvc.__file__.startswith(sys.argv[1])
        print(fastmvc.ops.project_simplex([[3.0, 1.0]]))
    """
    result = run_python(code, tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=None)
    assert (result.stdout, result.stderr) == ("[[1. 0.]]\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_full_cache_folder_only_costs_the_compilation(tmp_path):
    code = """
        import resource, sys
        from fastmvc import ops
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        print(ops.project_simplex([[3.0, 1.0]]))
    """
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path).stdout == "[[1. 0.]]\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_code_that_was_cached_for_other_types_is_not_run(tmp_path):
    code = """
        import numpy as np
        from fastmvc._kernels.scaling import unit_rows
        for dtype in np.float32, np.float64:
            out = np.zeros((1, 2), np.float32)
            unit_rows(np.array([[0, 2]], dtype), out)
            print(out, unit_rows.stats.cache_hits.total())
    """
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path).stdout == "[[0. 1.]] 0\n[[0. 1.]] 0\n"
    first, second = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(first, second)
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path).stdout == "[[0. 1.]] 1\n[[0. 1.]] 1\n"


def test_ctrl_c_while_the_command_imports_ends_it_quietly():
    code = """if True:
        import runpy, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Press:
            def find_spec(self, name, *_):
                if name == "numpy":
                    signal.raise_signal(signal.SIGINT)
        sys.meta_path.insert(0, Press())
        runpy.run_module("fastmvc", run_name="__main__")
    """
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, b"")


def test_every_public_name_is_there():
    assert all(hasattr(fastmvc, name) and name in dir(fastmvc) for name in fastmvc.__all__)


def test_importing_compiles_nothing_and_loads_no_optional_package():
    run_python("""
        import gc, sys, numba
        from fastmvc import *
        kernels = [o for o in gc.get_objects() if type(o) is numba.core.registry.CPUDispatcher]
        assert len(kernels) > 5 and not any(kernel.signatures for kernel in kernels)
        optional = {"anndata", "dask", "distributed", "h5py", "matplotlib", "mudata", "zarr"}
        assert not optional & set(sys.modules), optional & set(sys.modules)
    """)


class Interrupting:
    """A long view that presses Ctrl-C when the calling thread first reads it past the middle."""

    shape, dtype = (4_000_000, 64), np.dtype(np.float32)

    def __init__(self):
        self.pressed, self.late_reads = False, 0

    def __getitem__(self, rows):
        self.late_reads += self.pressed
        on_main = threading.current_thread() is threading.main_thread()
        if rows.start > 200_000 and on_main and not self.pressed:
            self.pressed = True
            signal.raise_signal(signal.SIGINT)
        return np.zeros((rows.stop - rows.start, 64), np.float32)


def test_ctrl_c_ends_a_fit_without_starting_more_work(make):
    view, model, threads = Interrupting(), make(n_jobs=2), threading.active_count()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit([view])
    finally:
        signal.signal(signal.SIGINT, handler)
    assert view.late_reads <= 3
    assert threading.active_count() <= threads
    assert not hasattr(model, "labels_")


def global_state():
    generators = pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
    logs = logging.root.level, list(logging.root.handlers), list(warnings.filters)
    return generators, logs, blas_threads(), np.geterr(), dict(os.environ)


def test_global_state_is_left_as_it_was(make):
    with threadpool_limits(2, "blas"):
        before = global_state()
        make(random_state=None).fit(VIEWS).predict(VIEWS)
        with pytest.raises(ValueError, match="infinite"):
            make().fit([VIEWS[0] * np.inf])
        assert global_state() == before


@pytest.mark.parametrize(
    ("variable", "n_jobs", "expected"),
    [
        ("", None, 6),
        ("2", None, 2),
        ("3,1", None, 3),
        ("64", None, 6),
        ("x", None, 6),
        ("1", 4, 4),
        ("", -2, 5),
    ],
)
def test_the_quota_and_omp_num_threads_are_honored(monkeypatch, variable, n_jobs, expected):
    # joblib reads the affinity and a container's quota.
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert thread_count(n_jobs) == expected


def test_one_allowed_thread_starts_no_other(make, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    assert set(make().fit_predict(VIEWS)) == set(range(K))


def test_memory_does_not_grow_over_200_fits():
    views = blobs(60)[0]

    def held_after(n_fits):
        for seed in range(n_fits):
            ESTIMATORS[seed % 3](K, random_state=seed).fit(views)
        gc.collect()
        return np.array([sys.getallocatedblocks(), psutil.Process().memory_info().rss])

    before = held_after(30)
    n_objects, n_bytes = held_after(200) - before
    assert n_objects < 1000
    assert n_bytes < 10e6


class Unread:
    shape, dtype = (10**6, 8), np.dtype(np.float32)

    def __getitem__(self, rows):
        pytest.fail("the work began")


def test_a_request_beyond_memory_is_refused_at_once_with_its_size(make):
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB"):
        make(n_clusters=10**6).fit([Unread()])
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB"):
        make().fit([fastmvc.Kernel(sp.eye_array(10**6, format="csr"))])


def test_more_rows_than_memory_can_label_are_refused_at_once(make):
    view = Unread()
    view.shape = (10**12, 8)
    with pytest.raises(MemoryError, match="1,000,000,000,000 samples"):
        make().fit([view])


@pytest.mark.parametrize(
    ("line", "mount", "files"),
    [
        ("0::/job/step", "", ["memory.max", "memory.current", "inactive_file"]),
        (
            "4:memory:/job/step",
            "memory",
            ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"],
        ),
    ],
)
def test_what_is_left_in_any_enclosing_cgroup_is_the_limit(
    monkeypatch, tmp_path, line, mount, files
):
    limit, use, cached = files
    (tmp_path / "own").write_text(f"7:cpu:/\n{line}\n")
    for group, size in ("job", 4 * 10**9), ("job/step", 2**63 if mount else "max"):
        (folder := tmp_path / mount / group).mkdir(parents=True)
        (folder / limit).write_text(f"{size}\n")
        (folder / use).write_text("3900000000\n")
        (folder / "memory.stat").write_text(f"anon 3600000000\n{cached} 300000000\n")
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    resources.require_memory(3e8, "a fit")
    with pytest.raises(MemoryError, match=r"0\.4 GB is available"):
        resources.require_memory(5e8, "a fit")


def test_too_many_anchors_are_refused():
    with pytest.raises(MemoryError, match="10,000,000,000 anchors"):
        CICAG(K, n_anchors=10**10).fit(VIEWS)


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal


@pytest.mark.parametrize(
    ("terminal", "verbose", "shown"),
    [(False, None, False), (True, None, True), (True, False, False), (False, True, True)],
)
def test_progress_shows_in_a_terminal_and_not_in_a_pipe(
    make, monkeypatch, terminal, verbose, shown
):
    monkeypatch.setattr("fastmvc._base.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stdout", output := Stream(terminal))
    monkeypatch.setattr("sys.stderr", errors := Stream(terminal))
    make(verbose=verbose).fit(blobs()[0])
    assert ("/3" in errors.getvalue()) if shown else not errors.getvalue()
    assert not output.getvalue()
