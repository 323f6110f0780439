"""The tables, archives and HDF5 layouts of genomics."""

import gc
import gzip

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from fastmvc import FastMVC, read_views
from tests.files import assert_views, counts, lines, only, read_labels

pytestmark = pytest.mark.filterwarnings("ignore")

X = counts(6, 50)
MICE = ["wt_a", "wt_b", "wt_c", "ko_a", "ko_b", "ko_c"]
RUNS = [f"ERR10{n}" for n in range(6)]
GENES = [f"g{n}" for n in range(50)]
ENSEMBL = [f"ENSMUSG{n:011}.2" for n in range(50)]
ROWS = [[gene, *row] for gene, row in zip(GENES, X.T, strict=True)]


def described(*cells):
    return [[gene, *cells, *values] for gene, *values in ROWS]


GENE_TABLES = {
    "a.fea": (lines(["", *RUNS], *ROWS, separator=","), RUNS),
    "no suffix": (lines(RUNS, *ROWS, separator=" "), RUNS),
    "text.xls": (lines(["Gene", *MICE], *ROWS), MICE),
    "accessions.tsv": (lines(["x", *MICE], *zip(ENSEMBL, *X, strict=True)), MICE),
    "symbols.tsv": (lines(MICE, *zip(["Actb", "Gapdh", *GENES[2:]], *X, strict=True)), MICE),
    "two names.tsv": (
        lines(["Hugo_Symbol", "Entrez_Gene_Id", "Note", *MICE], *described(7, "x")),
        MICE,
    ),
    "class.tsv": (lines(["metabolite", "class", "m/z", *MICE], *described("lipid", 1.5)), MICE),
    "unknown column.tsv": (lines(["x", "score", *RUNS], *described(0.5)), RUNS),
    "length.tsv": (lines(["gene", "Transcript length (with UTRs)", *MICE], *described(9)), MICE),
    "last column.tsv": (lines(["x", *RUNS, "score"], *([*row, 0.5] for row in ROWS)), RUNS),
    "htseq.txt": (lines(["gene", *MICE], *ROWS, ["__no_feature", *X[:, 0]]), MICE),
    "featureCounts.txt": (
        '# Program:featureCounts v2; Command:"featureCounts" "-a"\n'
        + lines(
            ["Geneid", "Chr", "Start", "Strand", "Length", *MICE], *described(1, "5;9", "+", 90)
        ),
        MICE,
    ),
    "two headers.txt": (
        lines(["Hybridization REF", *RUNS], ["Composite Element REF", *["Beta"] * 6], *ROWS),
        RUNS,
    ),
    "otus.biom": ("# Constructed from biom file\n" + lines(["#OTU ID", *MICE], *ROWS), MICE),
    "a.gct": (lines(["#1.2"], [50, 6], ["NAME", "Description", *MICE], *described(0)), MICE),
    "b.gct": (
        lines(["#1.3"], [50, 6, 2, 1], ["id", "p", "q", *MICE], ["dose", "na", "na", *range(6)])
        + lines(*described(3, "x")),
        MICE,
    ),
    "series_matrix.txt": (
        lines(*[["!Series_summary", '"One, two; three."']] * 70, [], ["!Sample_title", *MICE])
        + '!Sample_description\t"A 5" dish"\n'
        + lines(["!series_matrix_table_begin"], [f'"{name}"' for name in ["ID_REF", *MICE]], *ROWS)
        + "!series_matrix_table_end\n",
        MICE,
    ),
}


@pytest.mark.parametrize("name", GENE_TABLES)
def test_a_table_with_a_row_for_each_gene(write, name):
    content, ids = GENE_TABLES[name]
    dataset = read_views(write(name, content))
    assert dataset.sample_ids.tolist() == ids
    assert dataset.labels is None
    assert_views(dataset, X)


def test_a_table_whose_names_tell_nothing_names_the_option(write):
    path = write("a.tsv", lines(["x", "gene_length", *MICE], *described(900)))
    assert "--samples-in columns" in str(read_views(path).notes)
    sheet = write("design.csv", lines(["id", "group"], *zip(MICE, "aaabbb", strict=True)))
    assert_views(read_views(path, sheet), X)
    with pytest.raises(ValueError, match="--samples-in columns"):
        read_labels(sheet, GENES, 50)


def test_a_list_of_genes_does_not_make_them_the_samples(write, tmp_path):
    table = write("a.tsv", lines(["gene", *MICE], *ROWS))
    kinds = write("kinds.tsv", lines(["gene", "kind"], *zip(GENES, "uv" * 25, strict=True)))
    assert_views(read_views(table, kinds), X)
    assert "despite their names" in str(read_views(table, kinds.rename(tmp_path / "y.tsv")).notes)
    np.save(tmp_path / "b.npy", X)
    assert_views(read_views(tmp_path / "b.npy", write("genes.txt", "\n".join(GENES))), X)


def test_numbered_samples_in_tables_of_the_same_genes(write):
    content = lines(["gene", *range(101, 107)], *ROWS)
    assert_views(read_views(write("a.tsv", content), write("b.tsv", content)), X, X)


def test_a_first_column_of_species_names_the_rows(write):
    path = write("a.tsv", lines(["species", *MICE], *ROWS))
    assert "--samples-in columns" in str(read_views(path).notes)
    assert read_views(path, samples_in="columns").feature_names["a"].tolist() == GENES


def test_ids_that_r_renamed_are_matched(write):
    ids = ["1-a", "2-a", "b 3", "c", "d", "e"]
    renamed = ["X1.a", "X2.a", "b.3", "c", "d", "e"]
    second = lines(["gene", *renamed[::-1]], *([gene, *row[::-1]] for gene, *row in ROWS))
    dataset = read_views(write("a.tsv", lines(["gene", *ids], *ROWS)), write("b.tsv", second))
    assert dataset.sample_ids.tolist() == ids
    assert_views(dataset, X, X)


@pytest.mark.parametrize("suffix", ["", "-01"])
def test_a_clinical_table_of_cbioportal(write, suffix):
    top = ["#Patient", "Sample", "Age", "Kind"], ["#STRING", "STRING", "NUMBER", "STRING"]
    top += ["#1", 1, 1, 1], ["PATIENT_ID", "SAMPLE_ID", "AGE", "ONCOTREE_CODE"]
    rows = [[name, f"{name}-01", 40 + n, name[:2]] for n, name in enumerate(MICE)]
    path = write("data_clinical.txt", lines(*top, *rows))
    ids = [name + suffix for name in MICE[::-1]]
    assert read_labels(path, ids, 6).tolist() == ["ko"] * 3 + ["wt"] * 3


def test_text_in_the_last_column_without_a_header_is_labels(write):
    dataset = read_views(write("pages.content", lines(*zip(MICE, *X.T, "aaabbb", strict=True))))
    assert_views(dataset, X)
    assert (dataset.sample_ids.tolist(), dataset.labels.tolist()) == (MICE, [*"aaabbb"])


def write_10x(folder, values, symbols=GENES):
    folder.mkdir(parents=True)
    with gzip.open(folder / "matrix.mtx.gz", "wb") as stream:
        scipy.io.mmwrite(stream, scipy.sparse.coo_array(values.T))
    (folder / "barcodes.tsv").write_text(lines(*([f"c{n}"] for n in range(len(values)))))
    (folder / "features.tsv").write_text(lines(*([f"E{n}", s] for n, s in enumerate(symbols))))
    return folder


def write_compressed(group, values):
    for key in "data", "indices", "indptr":
        group[key] = getattr(scipy.sparse.csr_array(values), key)


@pytest.mark.parametrize(
    "name", ["{}_feature_bc_matrix", "{}_gene_bc_matrices/mm10", "{}", "{}_matrix"]
)
def test_only_the_filtered_counts_are_read(tmp_path, name):
    raw = write_10x(tmp_path / name.format("raw"), np.vstack([X, X // 40]))
    filtered = write_10x(tmp_path / name.format("filtered"), X)
    assert_views(read_views(tmp_path), X)
    assert_views(read_views(raw, filtered), X)
    assert only(read_views(raw)).shape == (12, 50)


def test_the_other_files_of_cell_ranger_are_left_out(tmp_path):
    write_10x(tmp_path / "filtered_feature_bc_matrix", X)
    (tmp_path / "metrics_summary.csv").write_text("Cells,Reads\n6,900\n")
    with h5py.File(tmp_path / "filtered_feature_bc_matrix.h5", "w") as file:
        write_compressed(file.create_group("matrix"), X)
        file["matrix/barcodes"], file["matrix/features/name"] = MICE, GENES
    assert_views(read_views(tmp_path), X)


def test_genes_of_one_symbol_go_by_accession(tmp_path):
    symbols, values = ["g1", *GENES[1:]], counts(40, 51)
    fitted = read_views(write_10x(tmp_path / "old" / "run", values[:, :50], symbols))
    assert fitted.feature_names["run"][:3].tolist() == ["E0", "E1", "g2"]
    model = FastMVC(2, random_state=0).fit(fitted)
    longer = read_views(write_10x(tmp_path / "new" / "run", values, [*symbols, "extra"]))
    assert_array_equal(model.predict(longer), model.predict(fitted))


@pytest.mark.parametrize("values", [X, np.eye(6, 50, dtype=int)])
@pytest.mark.parametrize(
    ("name", "matrix", "ids", "features"),
    [
        ("a.h5", "mm10", "mm10/barcodes", ["mm10/genes", "mm10/gene_names"]),
        ("a.biom", "sample/matrix", "sample/ids", ["observation/ids"]),
    ],
)
def test_older_10x_and_biom(tmp_path, values, name, matrix, ids, features):
    with h5py.File(tmp_path / name, "w") as file:
        write_compressed(file.create_group(matrix), values)
        file.update({ids: np.array(MICE, "S"), **dict.fromkeys(features, np.array(GENES, "S"))})
    dataset = read_views(tmp_path / name)
    assert_views(dataset, values)
    assert (dataset.sample_ids.tolist(), dataset.feature_names["a"].tolist()) == (MICE, GENES)


def test_loom(tmp_path):
    with h5py.File(tmp_path / "a.loom", "w") as file:
        file.update({"matrix": X.T, "layers/spliced": 2 * X.T, "row_attrs/Gene": GENES})
        file.update({"col_attrs/CellID": MICE, "col_attrs/cell_type": [*"aaabbb"]})
    dataset = read_views(tmp_path / "a.loom")
    assert_views(dataset, X)
    assert (dataset.sample_ids.tolist(), dataset.labels.tolist()) == (MICE, [*"aaabbb"])
    assert_views(read_views(tmp_path / "a.loom", variables=["spliced"]), 2 * X)


def test_a_loom_whose_names_say_that_it_is_transposed(tmp_path):
    with h5py.File(tmp_path / "a.loom", "w") as file:
        file.update({"matrix": X, "row_attrs/Gene": GENES, "col_attrs/CellID": MICE})
    assert_views(read_views(tmp_path / "a.loom"), X)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_mofa_model_gives_its_input_in_its_own_order(tmp_path, turn):
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        for group, rows in {"wt": slice(3), "ko": slice(3, 6)}.items():
            file.update({f"samples/{group}": MICE[rows], f"expectations/Z/{group}": X[rows].T})
            file[f"data/adt/{group}"], file[f"data/rna/{group}"] = turn(X[rows, :3]), turn(X[rows])
        file.update({"features/adt": GENES[:3], "features/rna": GENES})
        file.update({"views/views": ["rna", "adt"], "groups/groups": ["wt", "ko"]})
    dataset = read_views(tmp_path / "model.hdf5")
    assert_views(dataset, X, X[:, :3])
    assert dataset.sample_ids.tolist() == MICE
    assert_views(read_views(tmp_path / "model.hdf5", variables=["adt"]), X[:, :3])
    with h5py.File(tmp_path / "model.hdf5", "r+") as file:
        del file["data"]
    with pytest.raises(ValueError, match="save_data=True"):
        read_views(tmp_path / "model.hdf5")


@pytest.mark.parametrize("key", ["samples", "samples/samples"])
@pytest.mark.parametrize("width", [6, 50])
def test_the_first_mofa_has_its_samples_in_columns(tmp_path, key, width):
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        file.update({key: MICE, "data/rna": X[:, :width].T, "features/rna": GENES[:width]})
    dataset = read_views(tmp_path / "model.hdf5")
    assert_views(dataset, X[:, :width])
    assert dataset.sample_ids.tolist() == MICE


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("labels.csv", {"age": range(40, 46), "weight": np.arange(6) / 4}),
        ("traits.csv", {"age": range(40, 46), "weight": np.arange(6) / 4}),
        ("coldata.csv", {"sex": [*"mfmfmf"], "arm": [*"aaabbb"]}),
        ("samples.csv", {}),
    ],
)
@pytest.mark.parametrize("options", [{}, {"samples_in": "columns"}])
def test_any_table_of_the_samples_orients_the_counts(write, name, columns, options):
    table = write("a.tsv", lines(["", *MICE], *ROWS))
    dataset = read_views(table, write(name, pd.DataFrame(columns, MICE)[1:].to_csv()), **options)
    assert dataset.sample_ids.tolist() == MICE
    assert_array_equal(dataset.views["a"], X)


def test_counts_without_names_of_genes_or_with_chromosomes(write):
    ages = write("b.csv", pd.DataFrame({"age": np.arange(6) / 4}, MICE).to_csv())
    genes = pd.DataFrame(X.T, GENES, MICE)
    for content in genes.to_csv(index=False), genes.assign(chr=[*range(49), "X"]).to_csv():
        assert_array_equal(read_views(write("a.csv", content), ages).views["a"], X)


def test_a_sheet_of_samples_gives_its_labels_whatever_else_it_holds(write):
    table = write("a.tsv", lines(["", *MICE], *ROWS))
    sheet = pd.DataFrame({"group": [*"aaabbb"], "packs": [">50", *range(5)]}, MICE)
    assert read_views(table, write("clinical.csv", sheet.to_csv())).labels.tolist() == [*"aaabbb"]
    design = write("design.csv", sheet[["group"]].to_csv())
    assert read_views(table, design, samples_in="columns").labels.tolist() == [*"aaabbb"]


def test_a_table_that_may_describe_samples_or_features_needs_a_choice(write):
    table = write("a.csv", pd.DataFrame(X, MICE, GENES).to_csv())
    kinds = pd.DataFrame({"kind": [*"uv"] * 25, "strand": [*"+-"] * 25}, GENES).to_csv()
    assert_views(read_views(table, write("var.csv", kinds)), X)
    with pytest.raises(ValueError, match=r"the rows of b\.csv.*--samples-in rows"):
        read_views(table, write("b.csv", kinds))
    assert_views(read_views(table, write("b.csv", kinds), samples_in="rows"), X)


def test_the_option_turns_tables_whose_rows_and_columns_are_both_numbered(write):
    content = pd.DataFrame(X.T).to_csv()
    assert_views(
        read_views(write("a.csv", content), write("b.csv", content), samples_in="columns"), X, X
    )


def test_each_matrix_of_anndata_and_mudata_has_a_name_of_its_own(tmp_path):
    rna = anndata.AnnData(X[:, :9], layers={"counts": 2 * X[:, :9]}, obsm={"counts": X[:, :2]})
    rna.raw = anndata.AnnData(X)
    both = mudata.MuData({"rna": rna})
    both.obsm["X_mofa"] = X[:, :4]
    rna.write_h5ad(tmp_path / "a.h5ad")
    both.write(tmp_path / "a.h5mu")
    chosen = ["layers/counts", "obsm/counts", "raw"]
    assert_views(read_views(tmp_path / "a.h5ad", variables=chosen), 2 * X[:, :9], X[:, :2], X)
    assert_views(read_views(tmp_path / "a.h5mu", variables=["X_mofa", "rna/raw"]), X[:, :4], X)
    with pytest.raises(ValueError, match="names nothing"):
        read_views(tmp_path / "a.h5ad", variables=["counts"])


def test_a_layer_that_nobody_asked_for_is_not_loaded(tmp_path):
    obs = pd.DataFrame({"cell_type": pd.Categorical(["NA", "B", None] * 2)}, MICE)
    anndata.AnnData(X, obs, layers={"other": X}).write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "r+") as file:
        file["layers/other"].attrs["encoding-type"] = "unreadable"
    dataset = read_views(tmp_path / "a.h5ad")
    assert_views(dataset, X)
    assert dataset.labels.tolist() == ["NA", "B", None] * 2


def test_annotations_that_nobody_asked_for_do_not_stop_anndata(tmp_path):
    obs = pd.DataFrame({"cell_type": [*"aaabbb"], "label": range(6), "odd": 1}, MICE)
    anndata.AnnData(X, obs, pd.DataFrame({"odd": 1}, GENES)).write_h5ad(path := tmp_path / "a.h5ad")
    with h5py.File(path, "r+") as file:
        for key in "obs/odd", "obs/label", "var/odd":
            file[key].attrs["encoding-type"] = "unreadable"
        file["obsm/loop"] = h5py.SoftLink("/obsm/loop")
    dataset = read_views(path)
    assert_views(dataset, X)
    assert dataset.labels.tolist() == [*"aaabbb"]
    assert "left out 'label', which cannot be read" in str(dataset.notes)
    with pytest.raises(ValueError, match="unreadable"):
        read_views(path, label_column="label")


def test_the_categories_of_anndata_0_7(tmp_path):
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file.update({"X": X, "obs/_index": MICE, "var/_index": GENES, "obs/label": [0, 1] * 3})
        file["obs/__categories/label"] = ["u", "v"]
        file["obs/__categories/label"].attrs["ordered"] = False
        file["obs/label"].attrs["categories"] = file["obs/__categories/label"].ref
        layout = {"encoding-type": "dataframe", "encoding-version": "0.1.0", "_index": "_index"}
        file["obs"].attrs.update(layout | {"column-order": ["label"]})
        file["var"].attrs.update(layout | {"column-order": []})
    dataset = read_views(tmp_path / "a.h5ad")
    assert (dataset.sample_ids.tolist(), dataset.labels.tolist()) == (MICE, [*"uv"] * 3)


def test_the_records_of_anndata_0_6(tmp_path):
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file["obs"] = np.rec.fromarrays([np.array(MICE, "S"), [0, 1] * 3], names="index,label")
        file.update({"X": X, "var": np.rec.fromarrays([np.array(GENES, "S")], names="index")})
    dataset = read_views(tmp_path / "a.h5ad")
    assert (dataset.sample_ids.tolist(), dataset.labels.tolist()) == (MICE, [0, 1] * 3)


def test_a_mudata_file_is_closed_and_matched_by_its_default_names(tmp_path):
    both = mudata.MuData({"a": anndata.AnnData(X), "b": anndata.AnnData(X)[2:].copy()})
    both.write(tmp_path / "a.h5mu")
    gc.disable()
    try:
        dataset = read_views(tmp_path / "a.h5mu")
        both.write(tmp_path / "a.h5mu")
    finally:
        gc.enable()
    assert_views(dataset, X, np.where(np.arange(6)[:, None] < 2, np.nan, X))


def test_modalities_that_are_batches_are_not_views(tmp_path):
    batches = mudata.MuData({"one": anndata.AnnData(X), "two": anndata.AnnData(2 * X)}, axis=1)
    batches.write(tmp_path / "a.h5mu")
    for attempt in lambda: read_views(tmp_path / "a.h5mu"), lambda: FastMVC(2).fit(batches):
        with pytest.raises(ValueError, match=r"axis=1.*anndata\.concat"):
            attempt()
    assert_views(read_views(tmp_path / "a.h5mu", variables=["two"]), 2 * X)
