"""What the name of a variable, a column or a file says about its role."""

import re
from pathlib import Path

import numpy as np

COMPRESSED = (".gz", ".bz2", ".xz")

_LABEL_WORDS = r"(true|gt|class|ground)?(labels?|lbls?|truth)|gnd|gt"
_LABEL_NAMES = (
    r"y[s0]?|y?true(y|class|type)?|truth\w?|class(es|ids?|names?)?|targets?|categor(y|ies)(id)?"
    r"|clusters?(id)?|(cell|sub)types?|groups?|species|diagnosis|outcome|digit|lab"
)
_SAMPLE_NAMES = (
    r"(samples?|subjects?|patients?|participants?|cells?|obs|items?|docs?|documents?|images?"
    r"|files?|rows?|cases?|specimens?|records?|users?)(ids?|names?|no|nr|num|number)?"
    r"|(cell)?barcodes?"
)
_NEUTRAL_NAMES = r"ids?|u?uid|names?|key|index|idx|unnamed0|indexlevel0|"
_FEATURE_NAMES = (
    r"(genes?|features?|probes?|probeset|proteins?|peaks?|transcripts?|markers?|metabolites?"
    r"|variables?|terms?|otus?|mirnas?|ensembl(gene)?|entrez(gene)?|hugo)(ids?|names?|symbols?)?"
    r"|symbol|idref"
)


def words(name: str) -> list[str]:
    """`trueType_2` as true, type, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _is(pattern: str, name: str) -> bool:
    # A name of signs alone, such as %, is not the empty name.
    return re.fullmatch(pattern, "".join(words(name)) or name.strip("#")) is not None


def _has(pattern: str, name: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


def says_labels(name: str) -> bool:
    """Whether `name` can hardly mean anything but labels."""
    return _has(_LABEL_WORDS, name)


def is_label(name: str) -> bool:
    return says_labels(name) or _is(_LABEL_NAMES, name)


def label_rank(name: str) -> int:
    """How sure it is that `name` holds the true labels; 0 is surest."""
    if _has(r"pred\w*|clusters?|train|test", name):
        return 3
    return 0 if says_labels(name) else 1 if is_label(name) else 2


def says_id(name: str) -> bool:
    """Whether `name` can hardly mean anything but an ID."""
    return words(name)[-1:] in (["id"], ["ids"]) and not is_label(name)


def is_sample(name: str) -> bool:
    return _is(_SAMPLE_NAMES, name)


def is_feature(name: str) -> bool:
    return _is(_FEATURE_NAMES, name)


def is_id(name: str) -> bool:
    """Whether a column of this name, which may be empty, names the rows of its table."""
    return says_id(name) or is_sample(name) or is_feature(name) or _is(_NEUTRAL_NAMES, name)


def is_unnamed(name: str) -> bool:
    return _is(r"unnamed0|indexlevel0|index|", name)


def is_metadata(name: str) -> bool:
    return _has(r"meta|metadata", name)


def is_view(name: str) -> bool:
    return _is(r"(xs?|v|views?|feas?|feats?|features?|data|kh?|kernels?)\d*", name)


def is_kernel(name: str) -> bool:
    return _is(r"kh?|ks|kmatrix", name) or _has(r"kernels?", name)


def is_mask(name: str) -> bool:
    return _has(r"inds?|idx|index|indexes|indices|masks?|miss|missing\w*|folds?|observed", name)


def is_split(name: str) -> bool:
    return _has(r"train\w*|test\w*|val|valid\w*|splits?|perm\w*|rand\w*|seeds?|order", name)


def are_generated(names: np.ndarray) -> bool:
    """Whether these are names such as V1, V2 or 0, 1, which unrelated tables share."""
    pattern = r"([vxfcd]|var|pc|dim|feat|feature|col|column|emb|embedding|)[ _.]?\d+"
    return all(re.fullmatch(pattern, name, re.IGNORECASE) for name in names[:20])


def are_barcodes(names: np.ndarray) -> bool:
    """Whether these are cell barcodes or the accessions of samples."""
    pattern = r"(\w+_)?[ACGT]{12,}([-._]\d+)?|TCGA[-.].+|GSM\d+|(?i:sample|cell|patient)[ _.-]?\d+"
    return all(re.fullmatch(pattern, name) for name in names[:20])


def split_suffix(path: Path) -> tuple[str, str]:
    """`rna.MTX.gz` as rna and .mtx."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return plain.stem, plain.suffix.lower()


def natural_order(name: str) -> str:
    """A sort key that puts view2 before view10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
