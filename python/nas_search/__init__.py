"""Neural architecture search for signals and images, as estimators for scikit-learn."""

import importlib
from typing import TYPE_CHECKING

from .errors import NasError, NasInputError, NasWarning

__all__ = ["NasClassifier", "NasError", "NasInputError", "NasRegressor", "NasWarning"]

if TYPE_CHECKING:
    from .estimators import NasClassifier, NasRegressor
else:
    # The command `nas` starts through this package, and must not wait for scikit-learn to load.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(".estimators", __name__), name)

    def __dir__():
        return sorted({*globals(), *__all__})
