"""What the name of a variable, a column or a file says about its role."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

Test = Callable[[str], bool]
_cached = lru_cache(1 << 16)
COMPRESSORS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HUMP, _WORD = re.compile(r"(?<=[a-z])(?=[A-Z])"), re.compile(r"[^\W\d_]+|\d+")


@_cached
def _spelled(name: str) -> str:
    """`trueType_2` as "truetype2 true type 2 ". A name of signs alone, such as %, stays."""
    words = _WORD.findall(_HUMP.sub(" ", name).casefold())
    return " ".join(["".join(words) or name.strip("# "), *words, ""])


def _named(whole: str = "(?!)", word: str = "(?!)", unless: Test | None = None) -> Test:
    """A test of whether a name, without case and punctuation, is `whole` or holds `word`."""
    match = re.compile(f"(?:{whole}) |.* (?:{word}) ").match
    return _cached(lambda name: bool(match(_spelled(name))) and not (unless and unless(name)))


_LABEL_WORDS = r"(true|gt|class|ground)?(labels?|lbls?|truth)|gnd|gt"
says_labels = _named(word=_LABEL_WORDS)
is_label = _named(
    r"y[s0]?|y?true(y|class|type)?|truth\w?|class(es|ids?|names?)?|targets?|categor(y|ies)(id)?"
    r"|clusters?(id)?|(cell|sub)types?|groups?|species|diagnosis|outcome|digit|lab",
    _LABEL_WORDS,
)
is_batch = _named(word="batch(es)?")
_SUBJECTS = r"sample|subject|patient|participant|specimen"
_SAMPLE_TITLES = (
    rf"(({_SUBJECTS}|cell|item|doc|document|image|file|row(?!names)|case|record|user)s?|obs)"
    r"(ids?|names?|no|nr|num|number)?|(cell)?barcodes?"
)
_FEATURE_TITLES = (
    r"(genes?|features?|probes?|probeset|proteins?|peaks?|transcripts?|markers?|metabolites?"
    r"|variables?|terms?|otus?|asvs?|mirnas?|ensembl(gene)?|entrez(gene)?|hugo|hgnc)"
    r"(ids?|names?|symbols?)?|symbol|idref|ensgene|taxon|cladename|trackingid|attribname"
)
_UNNAMED = r"unnamed0\d?|(index)?level0|index|rownames|"
is_sample, is_feature, is_unnamed = map(_named, (_SAMPLE_TITLES, _FEATURE_TITLES, _UNNAMED))
# A first column under such a title, or under none, is never a measurement.
is_subject = _named(rf"({_SUBJECTS})(name|no|nr|num|number)?|")
# Whether a column can hardly be anything but IDs; and whether it may name the rows of its table.
says_id = _named(word="ids?(?= $)", unless=is_label)
_ROW_TITLES = rf"{_SAMPLE_TITLES}|{_FEATURE_TITLES}|u?uid|names?|key|idx|{_UNNAMED}"
is_id = _named(_ROW_TITLES, "ids?(?= $)", unless=is_label)
# What tables with a row for each gene, peak or compound list beside the samples.
_is_annotation = _named(
    r"(gene|transcript|exon(ic)?|feature|tx|eff(ective)?|percent(age)?|chrom)?(gene)?"
    r"(len|width|start|end|stop|strand|chr|chrom|chromosome|pos|position|gc)"
    r"(bp|kb|pos|position|content|name|percent)?|entrez(gene)?|mz|rt|retentiontime|mass|mw"
    r"|pvalue|padj|fdr|log2?(fc|foldchange)|[ge]weight|total|cytoband|aveexpr"
    r"|[^\d ]*(length[^\d ]*|size|exons|mean|median)|(row)?sums?"
)
# Columns that describe a sample or a gene, and are not always a number: 90+, 3a, X.
is_descriptive = _named(
    r"chr|chrom|chromosome|entrez\w*", r"age|stage|grade|batch|plate|visit|zip(code)?|postcode"
)
# The names of files that annotate the samples, or the features.
describes_samples = _named(
    rf"obs|coldata|pdata|({_SUBJECTS}|cell)s?(ids?|names?|info|sheet|table|annot\w*)?",
    rf"meta(data)?|clinical|pheno(types?)?|covariates|design|{_LABEL_WORDS}",
)
describes_features = _named(r"var|rowdata|fdata", _FEATURE_TITLES)
is_metadata = _named(word=f"meta|metadata|{_LABEL_WORDS}")
is_prose = re.compile(r"(?i)[.~]|(readme|licen[cs]e|notes?|changelog|legend)\b").match
is_part = re.compile(r"(part|chunk|shard)[-._]?\d|000|.*\d-of-(?!0*1\b)\d").match
_VIEWS = r"xs?|v|views?|feas?|feats?|features?|data|kh?|kernels?"
is_view, mentions_view = _named(rf"({_VIEWS})\d*"), _named(word=_VIEWS)
is_kernel = _named(r"kh?|ks|kmatrix", r"kernels?")
is_mask = _named(word=r"inds?|idx|index|indexes|indices|masks?|miss|missing\w*|folds?|observed")
is_split = _named(word=r"train\w*|test\w*|val|valid\w*|splits?|perm\w*|rand\w*|seeds?|order")
is_result = _named(word=r"pred\w*|clusters?|train|test")
_ACCESSION = re.compile(r"(\w+_)?[ACGT]{12,}([-._]\d+)?|(TCGA[-.]|GSM\d|[SED]R[RXS]\d).+")
_SAMPLE = re.compile(_ACCESSION.pattern + r"|(?i:sample|cell|patient)[ _.-]?\d+")
_FEATURE = re.compile(r"ENS[A-Z]*[GTP]\d{11}.*|cg\d{8}|\w+_at|ILMN_\d+|chr\w+[:-]\d+-\d+")
_GENES = {"A1BG", "ACTB", "B2M", "EGFR", "GAPDH", "MALAT1", "MYC", "TP53"}
_GENERATED = re.compile(r"(?i)([vxfcd]|var|pc|dim|feat|feature|col|column|emb|embedding|)[ _.]?\d+")


def are_generated(names: np.ndarray | None) -> bool:
    """Whether these are no names, or such as V1, V2 or 0, 1, which unrelated tables share."""
    return names is None or all(map(_GENERATED.fullmatch, names[:20]))


def are_samples(names: np.ndarray | None) -> bool:
    """Whether most are cell barcodes, the accessions of samples, or such as sample_1."""
    first = [] if names is None else names[:30].tolist()
    return 2 * sum(bool(_SAMPLE.fullmatch(name)) for name in first) > len(first)


def annotations(titles: list[str]) -> list[str]:
    """The titles that are no samples, in a table whose samples are in columns."""
    numbered = [title for title in titles if re.search(r"\d", title) and not _is_annotation(title)]
    if numbered and all(map(_ACCESSION.fullmatch, numbered)):
        return [title for title in titles if not _ACCESSION.fullmatch(title)]
    return [*filter(_is_annotation, titles)]


def sample_side(matrix: Any) -> str | None:
    """Whether the names of a `Part` alone put the samples in "rows" or in "columns"."""
    corner, rows, columns = matrix.corner, matrix.row_names, matrix.column_names
    if are_samples(rows) or are_samples(columns) or is_sample(corner):
        return "columns" if are_samples(columns) and not are_samples(rows) else "rows"
    are_genes = rows is not None and len(_GENES & set(map(str.upper, rows[:70_000].tolist()))) > 1
    are_features = rows is not None and all(map(_FEATURE.fullmatch, rows[:20]))
    return "columns" if is_feature(corner) or are_genes or are_features else None


def are_parts(first: Path, second: Path) -> bool:
    """Whether two files of one folder are named as Spark, Dask, DuckDB or Ray name their parts."""
    named = (
        is_part(p.name) or re.fullmatch(r"(data_)?[\d_]+\.parquet", p.name) for p in (first, second)
    )
    return first != second and first.parent == second.parent and all(named)


def split_suffix(path: Path) -> tuple[str, str]:
    """`rna.MTX.gz` as rna and .mtx."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path
    return plain.stem, plain.suffix.lower()


def natural_order(name: object) -> str:
    """A sort key that puts view2 before view10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(name))
