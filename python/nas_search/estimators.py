"""The estimators for scikit-learn."""

import html
import json
import math
import numbers
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import arrays, run
from .errors import NasInputError, NasWarning

Self = TypeVar("Self", bound="_NasEstimator")

MAX_SEED = 2**31 - 1


def _flatten(section: Mapping[str, object] | None, prefix: str = "") -> dict[str, object]:
    """Turns {"search": {"epochs": 3}} into {"search.epochs": 3}."""
    if not isinstance(section, Mapping | None):
        raise TypeError(f"budget and config take a dict of keys and values, not {section!r}")
    keys: dict[str, object] = {}
    for name, value in (section or {}).items():
        key = f"{prefix}{name}"
        keys |= _flatten(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
    return keys


class _NasEstimator(BaseEstimator):
    """
    Parameters
    ----------
    time_limit : str, optional
        The time for one fit, such as "30s" or "5m".
    budget : dict, optional
        Limits on the model's size, such as {"params": "10k", "ram": "32KiB"}.
    config : dict, optional
        Any keys of `nas help config`, nested or with dots, such as {"search.graphs": 16}.
    random_state : int, RandomState or None, default=0
        The seed.
    threads : int, optional
        By default OMP_NUM_THREADS, which joblib sets for its workers, or else all cores.
    run_dir : path, optional
        Keeps the run folder there, or in the first free one of NAME-2, NAME-3 and so on.
    verbose : bool, optional
        By default a notebook or a terminal shows a progress bar. True adds the program's account
        of the run, and False shows nothing.

    Attributes
    ----------
    result_ : dict
        The run's result.json, with the model's scores and size under "best".
    report_ : str
        The run's report as HTML. A notebook shows it with the estimator.
    run_dir_ : Path or None
        The run folder, if it was kept.
    """

    _task: ClassVar[str]

    def __init__(
        self,
        time_limit: str | None = None,
        *,
        budget: Mapping[str, object] | None = None,
        config: Mapping[str, object] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        threads: int | None = None,
        run_dir: run.StrPath | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.time_limit = time_limit
        self.budget = budget
        self.config = config
        self.random_state = random_state
        self.threads = threads
        self.run_dir = run_dir
        self.verbose = verbose

    def set_params(self: Self, **params: Any) -> Self:
        """Also sets single keys, as in budget__params="2k" or config__search__epochs=3."""
        keys = [name for name in params if name.startswith(("budget__", "config__"))]
        super().set_params(**{name: params[name] for name in params if name not in keys})
        for name in keys:
            section, *path = name.split("__")
            changed = _flatten(getattr(self, section)) | {".".join(path): params[name]}
            setattr(self, section, changed)
        return self

    def fit(self: Self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Searches for a network and trains it.

        X is [cases, length], [cases, channels, ...], a data frame, or a list of signals. `groups`
        names each case's subject or recording; none is divided between training and validation.
        """
        self.__dict__.pop("_run", None)  # a failed fit must not leave an earlier model in use
        cases = arrays.cases_of(X, self, fewest=2)
        validate_data(self, X, y, skip_check_array=True, ensure_2d=False)
        self.n_features_in_ = cases.shape[1]
        data = {"x": cases, "y": self._encode(y)}
        settings = {"data.layout": "channels_first"} | self._settings()
        if groups is not None:
            data["groups"] = arrays.groups_of(groups)
            settings["data.group"] = "groups"
        check_consistent_length(*data.values())
        self._adopt(*run.search(data, settings, self.run_dir, self.verbose))
        for warning in self.result_["warnings"]:
            warnings.warn(warning, NasWarning, stacklevel=2)
        return self

    @classmethod
    def from_run(cls: type[Self], folder: run.StrPath, *, resume: bool = False) -> Self:
        """Returns the fitted estimator of a run folder. `resume` first finishes a stopped run."""
        estimator, folder = cls(), Path(folder).absolute()
        if resume:
            run.resume(folder, estimator.verbose)
        found = run.Run(folder)
        model = found.model
        if model.task != cls._task:
            raise NasInputError(f"{folder} is a run for {model.task}, which {cls.__name__} is not")
        estimator._adopt(found, folder)
        estimator._take_outputs(model.outputs)
        channels, *sizes = model.shape
        is_table = len(model.columns) == math.prod(model.shape)
        if is_table:
            estimator.feature_names_in_ = np.array(model.columns, object)
        is_flat = is_table or (channels == 1 and len(sizes) == 1)
        estimator.n_features_in_ = math.prod(model.shape) if is_flat else channels
        return estimator

    def export(
        self,
        path: run.StrPath,
        *,
        format: str | None = None,
        prefix: str | None = None,
        graph: int | None = None,
    ) -> None:
        """Writes the model as `nas export` does: to a .onnx, .c, .py, .json or .dot file."""
        check_is_fitted(self)
        if graph is not None and self.run_dir_ is None:
            raise NasInputError("exporting another graph takes the run's data; fit with run_dir")
        self._run.export(path, {"format": format, "prefix": prefix, "graph": graph})

    def _encode(self, y: ArrayLike) -> NDArray[Any]:
        """Returns the labels or targets for the program, and notes the form that they had."""
        raise NotImplementedError

    def _take_outputs(self, names: list[str]) -> None:
        """Takes that form from a model's outputs instead."""
        raise NotImplementedError

    def _count_threads(self) -> int | None:
        """None stands for all cores."""
        default = _flatten(self.config).get("threads", os.environ.get("OMP_NUM_THREADS"))
        text = str(self.threads or default)
        return int(text) if text.isdecimal() and int(text) else None

    def _settings(self) -> dict[str, object]:
        if "data.train" in _flatten(self.config):
            raise NasInputError("the training data is X, so config cannot set data.train")
        seed: object = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(MAX_SEED)
        named = {"search.time_limit": self.time_limit, "threads": self.threads}
        settings = {"seed": seed, "threads": self._count_threads()} | _flatten(self.config)
        settings |= {key: value for key, value in named.items() if value is not None}
        settings |= _flatten(self.budget, "budget.") | {"data.task": self._task}
        return {key: value for key, value in settings.items() if value is not None}

    def _adopt(self, finished: run.Run, folder: Path | None) -> None:
        self._run = finished
        self.run_dir_ = folder
        self.result_: dict[str, Any] = json.loads(finished.files["result.json"])
        self.report_ = finished.files.get("report.html", b"").decode(errors="replace")

    def _run_model(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        model = self._run.model
        cases = arrays.cases_of(X, self)
        # Only a table's width is a number of features. The C code checks all other shapes.
        is_table = cases.ndim == 2 and self.n_features_in_ == math.prod(model.shape)
        has_width = is_table and not model.takes_any_length
        validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=has_width)
        return model.run(cases, self._count_threads())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_run")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.non_deterministic = self.time_limit not in (None, "none")
        return tags

    def _report_frame(self) -> str:
        """The frame keeps the report's styles apart from the notebook's."""
        if not self.__sklearn_is_fitted__():
            return ""
        style = "width: 100%; height: 40em; border: none"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.report_)}"></iframe>'

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_
        return lambda: diagram() + self._report_frame()

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] += self._report_frame()
        return bundle


class NasClassifier(ClassifierMixin, _NasEstimator):
    __doc__ = f"Designs and trains a network that predicts a class.\n{_NasEstimator.__doc__}"

    _task = "classification"

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Returns [cases, classes], in the order of `classes_`."""
        outputs = self._run_model(X)
        # The model has its own order, and lacks a class whose cases were all set aside.
        places = {name: k for k, name in enumerate(arrays.names_of(self.classes_))}
        probabilities = np.zeros((len(outputs), len(places)))
        probabilities[:, [places[name] for name in self._run.model.outputs]] = outputs
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns each case's most probable class."""
        best: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _encode(self, y: ArrayLike) -> NDArray[Any]:
        labels = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_classification_targets(labels)
        self.classes_: NDArray[Any]
        self.classes_, places = np.unique(labels, return_inverse=True)
        return arrays.names_of(self.classes_)[places]

    def _take_outputs(self, names: list[str]) -> None:
        self.classes_ = np.sort(arrays.labels_of(names))


class NasRegressor(RegressorMixin, _NasEstimator):
    __doc__ = f"Designs and trains a network that predicts numbers.\n{_NasEstimator.__doc__}"

    _task = "regression"

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Returns [cases] or [cases, targets], as y was."""
        outputs = self._run_model(X)
        return outputs[:, 0] if self._is_y_flat else outputs

    def _encode(self, y: ArrayLike) -> NDArray[Any]:
        targets: NDArray[Any] = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        self._is_y_flat = targets.ndim == 1
        return targets

    def _take_outputs(self, names: list[str]) -> None:
        self._is_y_flat = len(names) == 1

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
