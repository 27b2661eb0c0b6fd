"""Brings cases, labels and groups into the arrays that the program reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d


def _pad(signals: list[NDArray[Any]]) -> NDArray[Any]:
    """Stacks signals along a new first axis. To the program, NaN at the end means "shorter"."""
    if len({signal.shape[:-1] for signal in signals}) > 1:
        raise ValueError("the cases of X may differ in length, but not in their other axes")
    length = max(signal.shape[-1] for signal in signals)
    padded = np.full((len(signals), *signals[0].shape[:-1], length), np.nan)
    for row, signal in zip(padded, signals, strict=True):
        row[..., : signal.shape[-1]] = signal
    return padded


def _stack_signals(X: Any) -> Any:
    """Handles a list of unequal signals, and a data frame with a signal in each cell."""
    if hasattr(X, "iat") and X.ndim == 2 and X.size and np.ndim(X.iat[0, 0]) == 1:
        return _pad([_pad([np.asarray(cell) for cell in row]) for row in X.to_numpy()])
    is_column = getattr(X, "dtype", None) == np.dtype(object) and X.ndim == 1
    if not (is_column or isinstance(X, list | tuple)):
        return X
    signals = [np.asarray(case) for case in X]
    return _pad(signals) if signals and all(signal.ndim for signal in signals) else X


def cases_of(X: Any, estimator: object, fewest: int = 1) -> NDArray[np.float32]:
    """Returns [cases, length] or [cases, channels, ...], in which NaN marks a gap."""
    cases: NDArray[np.float32] = check_array(
        _stack_signals(X),
        dtype=np.float32,
        order="C",
        allow_nd=True,
        ensure_all_finite="allow-nan",
        ensure_min_samples=fewest,
        estimator=estimator,
        input_name="X",
    )
    return cases


def groups_of(groups: Any) -> NDArray[np.str_]:
    """Returns the groups' names. A missing one is empty, which the program refuses."""
    names = column_or_1d(groups).astype(str)
    return np.where(np.isin(names, ["None", "<NA>"]), "", names)


def names_of(labels: NDArray[Any]) -> NDArray[np.str_]:
    """Returns classes as the model names them, which for 1.0 is 1."""
    return np.array(
        [str(int(label) if isinstance(label, float) else label) for label in labels.tolist()]
    )


def labels_of(names: list[str]) -> NDArray[Any]:
    """Returns a model's classes, as integers if they all are."""
    try:
        numbers = np.array([int(name) for name in names], np.int64)
    except (ValueError, OverflowError):
        return np.array(names)
    return numbers if names_of(numbers).tolist() == names else np.array(names)
