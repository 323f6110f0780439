"""From a model file to an estimator."""

import os
from typing import Any

from fastmvc._ccmvc_fsf.estimator import CCMVCFSF
from fastmvc._cicag.estimator import CICAG
from fastmvc._fastmvc.estimator import FastMVC
from fastmvc._model_file.archive import NewerFormatError, read_file
from fastmvc._model_file.layout import from_members

_ESTIMATORS = {estimator.__name__: estimator for estimator in (FastMVC, CCMVCFSF, CICAG)}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is unpickled or executed.

    Parameters
    ----------
    path : str or path-like
        The model file.

    Returns
    -------
    FastMVC, CCMVCFSF or CICAG
        The fitted estimator.

    Raises
    ------
    ValueError
        If the file is truncated or damaged, is no fastmvc model, or has a newer format.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, load
    >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> FastMVC(3, random_state=0).fit([X[:, :10], X[:, 10:]]).save("blobs.fastmvc")
    >>> load("blobs.fastmvc").n_clusters_
    3
    """
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            contents = read_file(file)
            estimator = _ESTIMATORS[contents.estimator](**contents.parameters)
            estimator._model = from_members(estimator._layout, contents.members)
        except MemoryError:
            raise
        except NewerFormatError as error:
            raise ValueError(f"{path} has {error}: upgrade fastmvc") from None
        except Exception as error:  # ZIP, JSON and NumPy each have their own ways to say it.
            raise ValueError(
                f"{path} is not a fastmvc model, or it is truncated or damaged ({error})"
            ) from error
    return estimator
