"""A best.onnx, which python/predictor.c runs in this process."""

import ctypes
import functools
import json
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import NasInputError, NasWarning
from .installed import find


class _Batch(ctypes.Structure):
    _fields_ = (
        ("values", ctypes.c_void_p),
        ("dims", ctypes.POINTER(ctypes.c_int)),
        ("rank", ctypes.c_int),
        ("threads", ctypes.c_int),
        ("outputs", ctypes.c_void_p),
        ("stop", ctypes.c_bool),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(find("lib/predictor.so"))
    library.predictor_describe.restype = library.predictor_run.restype = ctypes.c_void_p
    return library


def _call(function: str, onnx: bytes, *arguments: object) -> Any:
    """Returns the reply of a function in predictor.h, or raises its error."""
    size = ctypes.c_size_t(len(onnx))
    reply = ctypes.c_void_p(getattr(_library(), function)(onnx, size, *arguments))
    text = ctypes.string_at(reply).decode(errors="replace")
    _library().predictor_free(reply)
    fields = json.loads(text)
    if "error" in fields:
        raise NasInputError(_name_x(fields["error"]))
    return fields


def _name_x(message: str) -> str:
    """The C code knows the cases as a file in memory, and the caller knows them as X."""
    return re.sub(r"/proc/self/fd/\d+", "X", message)


class Model:
    """It holds no C object between calls, so it can be pickled, and shared by threads."""

    def __init__(self, onnx: bytes) -> None:
        description = _call("predictor_describe", onnx)
        preprocessing = description["preprocessing"]
        self.onnx = onnx
        self.task: str = description["task"]
        self.outputs: list[str] = description["outputs"]
        self.shape = tuple[int, ...](preprocessing["shape"])
        self.takes_any_length: bool = preprocessing["lengths"] != "equal"
        self.columns: list[str] = preprocessing["data"].get("columns", [])

    def run(self, cases: NDArray[np.float32], threads: int | None) -> NDArray[np.float64]:
        """Returns the probabilities or targets, as [cases, outputs]."""
        cases = np.ascontiguousarray(cases, np.float32)
        outputs = np.empty((len(cases), len(self.outputs)), np.float32)
        dims = cases.ctypes.shape_as(ctypes.c_int)
        batch = _Batch(cases.ctypes.data, dims, cases.ndim, threads or 0, outputs.ctypes.data)

        # The C code writes to the arrays until it returns, so the batch keeps them alive.
        batch.arrays = cases, outputs

        # A thread of its own leaves this one free to take an interrupt. The C code's helper threads
        # also end with it, so a process that is forked later does not wait for them.
        with ThreadPoolExecutor(1) as pool:
            try:
                reply = pool.submit(_call, "predictor_run", self.onnx, ctypes.byref(batch)).result()
            finally:
                batch.stop = True

        for warning in reply["warnings"]:
            warnings.warn(_name_x(warning), NasWarning, stacklevel=4)
        overflows = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
        if overflows.size:
            raise NasInputError(f"X: index {overflows[0]}: its values overflow the model")
        return outputs.astype(np.float64)
