"""scikit-learn's `set_output`, for methods whose data argument is not named X."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin


class OutputMixin(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    """scikit-learn replaces a transformer's `transform` with one that takes `X`, not `views`.

    So it wraps this one, and a subclass with ``auto_wrap_output_keys=None`` keeps its own.
    """

    def transform(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        return args[0]

    def _as_output(self, views: Any, embedding: Any, ids: np.ndarray | None) -> Any:
        """`embedding` in the container that `set_output` asks for."""
        output = OutputMixin.transform(self, views, embedding)
        if ids is not None and hasattr(output, "iloc") and not hasattr(views, "iloc"):
            output.index = ids
        return output
