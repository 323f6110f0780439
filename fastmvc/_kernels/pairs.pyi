from numpy import ndarray

def count_pairs(
    partners: ndarray, groups: ndarray, start: int, stop: int, incoming: ndarray, outgoing: ndarray
) -> None: ...
def mirror_pairs(
    partners: ndarray,
    groups: ndarray,
    start: int,
    stop: int,
    cursors: ndarray,
    listers: ndarray,
    lister_groups: ndarray,
) -> None: ...
def merge_pairs(
    partners: ndarray,
    groups: ndarray,
    lister_offsets: ndarray,
    listers: ndarray,
    lister_groups: ndarray,
    factors: ndarray,
    signed_pairs: bool,
    start: int,
    stop: int,
    seen_at: ndarray,
    ends: ndarray,
    indices: ndarray,
    weights: ndarray,
) -> None: ...
def scale_entries(
    offsets: ndarray, indices: ndarray, weights: ndarray, factors: ndarray, start: int, stop: int
) -> None: ...
def gather_two_hops(
    offsets: ndarray,
    indices: ndarray,
    partners: ndarray,
    rows: ndarray,
    starts: ndarray,
    seen_in: ndarray,
    ends: ndarray,
    out: ndarray,
) -> None: ...
