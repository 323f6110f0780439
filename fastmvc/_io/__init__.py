"""Reading views, labels and sample IDs from the files that users have.

`sources` hands each path to the reader of its format. The readers record what they see in a
`Found`; `doubts` and `orientation` settle what only the agreement between files can tell; and
`dataset` lines the rows up.
"""

from fastmvc._io.dataset import Dataset, read_labels, read_views

__all__ = ["Dataset", "read_labels", "read_views"]
