"""Public data sets, in the files that their authors published."""

import numpy as np
import pytest

from fastmvc import read_views
from fastmvc._input.markers import Kernel

# Samples, the width of each view, and the number of classes.
SHAPES = {
    "formats/csv_R_features_in_rows": (7865, [14], 8),
    "formats/csv_header_no_ids": (40, [120, 21], 5),
    "formats/csv_numeric_header_label_last": (2000, [6, 47], 10),
    "formats/mtx_10x": (1107, [507], 0),
    "formats/mudata_v0.4.1.h5mu": (100, [30, 20], 0),
    "formats/v5_X1X2_rows_rowvector_Y.mat": (1600, [64] * 3, 100),
    "formats/v5_cellX_plus_duplicate_named.mat": (169, [3560, 3631, 3068], 6),
    "formats/v5_cellX_sparse_columns.mat": (544, [3183, 3203], 5),
    "formats/v5_celldata_truelabel_cell_missing.mat": (500, [2000] * 3, 5),
    "formats/v5_cellfea_gt.mat": (500, [2000] * 3, 5),
    "formats/v5_cellfea_sparse_square_view.mat": (3312, [3312, 3703], 6),
    "formats/v5_extra_structs.mat": (600, [3] * 3, 3),
    "formats/v5_named_views_sparse_truth.mat": (169, [3560, 3631, 3068], 6),
    "formats/v5_trailing_bytes.mat": (685, [4659, 4633, 4665, 4684], 5),
    "formats/v73_KH.mat": (265, [265] * 2, 5),
    "formats/v73_cellX.mat": (200, [2, 2], 4),
    "formats/v73_cellX_with_strings.mat": (2000, [216, 76, 64, 6, 240, 47], 10),
    "formats/views.npz": (2500, [2, 2], 5),
    "special/3Sources_416.mat": (416, [3560, 3631, 3068], 6),
    "special/AR10P_Kmatrix.mat": (130, [130] * 6, 10),
    "special/citeseq": (1372, [10, 33538], 7),
    "special/tcga_brca": (220, [184, 200, 142], 3),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes(data_folder, name):
    n_samples, widths, n_classes = SHAPES[name]
    path = data_folder / name
    for paths in [[path], sorted(path.iterdir())] if path.is_dir() else [[path]]:
        dataset = read_views(*paths)
        assert [view.shape for view in dataset.views.values()] == [(n_samples, d) for d in widths]
        assert len(set(() if dataset.labels is None else dataset.labels)) == n_classes
        assert set(dataset.files) == (set(path.iterdir()) if path.is_dir() else {path})


@pytest.mark.parametrize(
    ("name", "absent"),
    [
        ("special/3Sources_416.mat", [64, 114, 122]),
        ("special/tcga_brca", [0, 0, 70]),
        # Its MissingStatus belongs to another experiment and would remove half of the samples.
        ("formats/v5_celldata_truelabel_cell_missing.mat", [25, 24, 24]),
    ],
)
def test_absent_samples(data_folder, name, absent):
    views = read_views(data_folder / name).views.values()
    assert [np.isnan(np.asarray(view)).all(axis=1).sum() for view in views] == absent


def test_similarities_beside_costs_need_a_choice(data_folder):
    path = data_folder / "formats/v5_nested_cells.mat"
    with pytest.raises(ValueError, match=r"--variables sources_data\.1"):
        read_views(path)
    dataset = read_views(path, variables=["sources_data.1"])
    assert [(type(v), v.shape) for v in dataset.views.values()] == [(Kernel, (169, 169))] * 3
    assert len(set(dataset.labels)) == 6
