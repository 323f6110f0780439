"""`ops` checks its arguments, leaves them unchanged, and survives any of them."""

import warnings
from contextlib import suppress
from copy import deepcopy
from inspect import signature

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import FastMVC, ops
from tests.data import orthonormal, run_python, signed_pairs

N = 12
H = orthonormal(N, 3, np.random.default_rng(0))
W = signed_pairs(N, np.random.default_rng(0), 0.5)
LISTS = np.random.default_rng(0).integers(N, size=(N, 2))
CALLS = {
    "balanced_dual": {"scores": H, "shift": np.zeros(3)},
    "base_partition": {"view": H, "n_clusters": 2, "random_state": 0},
    "contrastive_loss": {"partition": H, "pairs": W},
    "fuse_partitions": {"previous": H, "current": H[::-1], "pairs": W, "weight": 0.1},
    "merge_pairs": {"partners": [(LISTS, LISTS[::-1])]},
    "mine_pairs": {"partition": H, "random_state": 0},
    "nearest_neighbors": {"points": H, "n_neighbors": 2},
    "project_balanced": {"scores": H},
    "project_simplex": {"scores": H},
    "sample_partners": {"partition": H, "random_state": 0},
}


def call(name, **changes):
    return getattr(ops, name)(**CALLS[name] | changes)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("project_simplex", {"scores": H[0]}, "scores must be a non-empty 2-D"),
        ("project_simplex", {"scores": H[:0]}, "scores must be a non-empty 2-D"),
        ("project_simplex", {"scores": H * np.nan}, "scores holds NaN"),
        ("project_simplex", {"scores": H * 1j}, "real numbers"),
        ("project_simplex", {"scores": W}, "dense"),
        ("project_simplex", {"n_jobs": 0}, "n_jobs"),
        ("project_balanced", {"scores": H * np.inf}, "infinite"),
        ("balanced_dual", {"shift": np.zeros(4)}, r"shift must have shape \(3,\)"),
        ("contrastive_loss", {"pairs": W[:-1]}, "pairs must have shape"),
        ("contrastive_loss", {"pairs": W * np.nan}, "pairs holds NaN"),
        ("contrastive_loss", {"partition": 0 * H}, "all zeros"),
        ("fuse_partitions", {"current": H[:, :2]}, "one shape"),
        ("fuse_partitions", {"previous": H.T, "current": H.T}, "k ≤ n"),
        ("fuse_partitions", {"weight": -1}, "weight"),
        ("fuse_partitions", {"weight": np.nan}, "weight"),
        ("fuse_partitions", {"max_iter": 0}, "max_iter"),
        ("mine_pairs", {"n_clusters": N + 1}, "more than the 12 samples"),
        ("mine_pairs", {"n_candidates": 0}, "n_candidates"),
        ("sample_partners", {"n_positive": -1}, "n_positive"),
        ("nearest_neighbors", {"n_neighbors": N + 1}, "more than the 12 samples"),
        ("base_partition", {"kernel": "rbf"}, "kernel"),
        ("merge_pairs", {"partners": []}, "empty"),
        ("merge_pairs", {"partners": [(LISTS + N, LISTS)]}, "positives must hold sample numbers"),
        ("merge_pairs", {"partners": [(LISTS, LISTS - N)]}, "negatives must hold sample numbers"),
        ("merge_pairs", {"partners": [(LISTS, LISTS[1:])]}, "one row for each sample"),
        ("merge_pairs", {"partners": [(LISTS / 2, LISTS)]}, "integers"),
        ("merge_pairs", {"budget": 0}, "budget"),
    ],
)
def test_bad_arguments_are_named(name, changes, message):
    with pytest.raises(ValueError, match=message):
        call(name, **changes)


@pytest.mark.parametrize("name", sorted(set(ops.__all__) - {"Fusion"}))
def test_arguments_are_left_unchanged(name):
    arguments = deepcopy(CALLS[name])
    getattr(ops, name)(**arguments)
    for key, value in arguments.items():
        original = CALLS[name][key]
        if sp.issparse(value):
            value, original = ((m.data, m.indices) for m in (value, original))
        assert_array_equal(value, original)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
@pytest.mark.parametrize("container", ["array", "matrix"])
def test_pairs_in_every_format(layout, container):
    pairs = getattr(sp, f"{layout}_{container}")(W.astype(np.int8))
    assert call("contrastive_loss", pairs=pairs) == pytest.approx(np.vdot(H, W @ H) / 3)


def test_strided_and_byte_swapped_arrays():
    for scores in (np.asfortranarray(H), np.repeat(H, 2, 1)[:, ::2], H.astype(">f8"), H.tolist()):
        assert_allclose(ops.project_balanced(scores), ops.project_balanced(H), atol=1e-9)


def malformed(layout):
    """Matrices whose index arrays were changed after SciPy checked them."""

    def changed(field, change):
        matrix = W.asformat(layout, copy=True)
        setattr(matrix, field, change(getattr(matrix, field)))
        return matrix

    def with_entry(place, value):
        def change(array):
            array[place] = value
            return array

        return change

    if layout in ("csr", "csc", "bsr"):
        yield from (changed("indices", with_entry(0, index)) for index in (N, -1, 2**30))
        yield changed("indices", lambda indices: indices.astype(np.int64) + 2**32)
        yield changed("indices", lambda indices: indices[:2])
        yield from (changed("indptr", with_entry(p, v)) for p in (0, 1, -1) for v in (-5, 10**6))
        yield changed("indptr", lambda offsets: offsets[:2])
    if layout == "coo":
        for field in ("row", "col"):
            yield from (changed(field, with_entry(0, index)) for index in (N, -1, 2**30))
    if layout == "dia":
        yield changed("offsets", lambda offsets: offsets[:2])
        yield changed("offsets", lambda offsets: 0 * offsets)
    if layout == "lil":
        for index in (N, -1, 2**30, 2**40):
            yield changed("rows", with_entry(0, [index] * W[[0]].nnz))
        yield changed("rows", with_entry(0, list(range(N))))
    if layout == "dok":
        for index in (N, -1, 2**30, 2**40):
            matrix = W.todok()
            matrix._dict[index, 0] = 1.0
            yield matrix
    else:
        yield changed("data", lambda data: data[:2])


def refuse_malformed():
    for layout in ("csr", "csc", "bsr", "coo", "dia", "lil", "dok"):
        for number, matrix in enumerate(malformed(layout)):
            print(layout, number, flush=True)
            for name in ("contrastive_loss", "fuse_partitions"):
                with pytest.raises(ValueError, match="malformed"):
                    call(name, pairs=matrix)
            with pytest.raises(ValueError, match=r"view 0.*malformed"):
                FastMVC(2).fit([matrix])


def test_malformed_sparse_indices_get_an_error():
    run_python("from tests.test_ops import refuse_malformed; refuse_malformed()")


def try_odd_arguments():
    odd = [None, "a", -1, 0, 1, N, 2**31, 10**30, 1e12, np.nan, True, [], [[]], [[1]], {}, object()]
    odd += [H[:0], H[:, :0], H[:1], H[:, :1], H.T, H[None], 0 * H, np.ones_like(H), H > 0, LISTS]
    odd += [H * 1e14, H * 1e99, H * 1e-300, H.astype("e"), H.astype("g"), H.astype("O"), W, 0 * W]
    odd += [(H * 1e14).astype("f"), W * 1e99, W[0], np.ma.masked_less(H, 0)]
    odd += [[(LISTS[:, :0], LISTS[:, :0])], [(LISTS[:0], LISTS[:0])], [(0 * LISTS, 0 * LISTS)]]
    warnings.simplefilter("ignore")
    for name in CALLS:
        for parameter in signature(getattr(ops, name)).parameters:
            for number, value in enumerate(odd):
                print(name, parameter, number, flush=True)
                with suppress(ValueError, TypeError, MemoryError):
                    call(name, **{parameter: value})


def test_any_argument_gives_a_result_or_an_ordinary_error():
    result = run_python("from tests.test_ops import try_odd_arguments; try_odd_arguments()")
    assert result.stdout.splitlines()[-1].startswith("sample_partners n_jobs")


def test_a_request_beyond_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB"):
        ops.sample_partners(np.ones((10**6, 1), np.float32), n_positive=10**6)
