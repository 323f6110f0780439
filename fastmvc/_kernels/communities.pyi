import numpy as np

def sort_by_label(labels: np.ndarray, starts: np.ndarray, members: np.ndarray) -> None: ...
def move_nodes(
    offsets: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    groups: np.ndarray,
    penalty: float,
    labels: np.ndarray,
    totals: np.ndarray,
    nodes: np.ndarray,
    links: np.ndarray,
    touched: np.ndarray,
) -> int: ...
def contract_rows(
    offsets: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    seen_at: np.ndarray,
    ends: np.ndarray,
    out_indices: np.ndarray,
    out_weights: np.ndarray,
) -> None: ...
def strongest_links(
    offsets: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    within: np.ndarray,
    partners: np.ndarray,
    strengths: np.ndarray,
) -> None: ...
def links_to_label(
    offsets: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    shares: np.ndarray,
    closest: np.ndarray,
) -> None: ...
def agglomerate(
    links: np.ndarray,
    products: np.ndarray,
    sizes: np.ndarray,
    volumes: np.ndarray,
    groups: np.ndarray,
    factors: np.ndarray,
    inverses: np.ndarray,
    bounds: np.ndarray,
    scratch: np.ndarray,
    merges: np.ndarray,
) -> None: ...
