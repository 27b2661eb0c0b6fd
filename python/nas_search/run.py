"""Makes, reads and exports a run folder."""

import contextlib
import itertools
import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import program
from .errors import NasError, NasInputError
from .model import Model

StrPath = str | os.PathLike[str]

DATA = "data.npz"
FILES = ("best.*", "checkpoints/*", "config.yaml", "metrics.jsonl", "report.html", "result.json")


class Run:
    """The files of a finished run, in memory, so that it outlives its folder."""

    def __init__(self, folder: Path) -> None:
        result = folder / "result.json"
        if result.is_file() and not (folder / "best.onnx").exists():
            raise NasInputError(f"{folder} has no model yet; finish the run with resume=True")
        # The program checks the folder and its hashes.
        self.model = Model(program.run("export", "--format=onnx", "--", str(folder)))
        paths = (path for pattern in FILES for path in folder.glob(pattern) if path.is_file())
        self.files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    def export(self, path: StrPath, options: Mapping[str, object]) -> None:
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        with _temporary_folder() as folder:
            (folder / "checkpoints").mkdir()
            for name, content in self.files.items():
                (folder / name).write_bytes(content)
            program.run("export", str(folder), f"--output={os.fspath(path)}", *flags)


@contextlib.contextmanager
def _temporary_folder() -> Iterator[Path]:
    """Its path is left out of errors, since it is gone when they are read."""
    with tempfile.TemporaryDirectory(prefix="nas-") as folder:
        try:
            yield Path(folder)
        except NasError as error:
            error.args = (str(error).replace(f"{folder}/", ""),)
            raise


@contextlib.contextmanager
def _kept_folder(wanted: Path) -> Iterator[Path]:
    """The first free one of NAME, NAME-2 and so on, even if several fits start at once."""
    for number in itertools.count(1):
        folder = Path(f"{wanted}-{number}") if number > 1 else wanted
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    try:
        yield folder
    except BaseException as error:
        if not (folder / "config.yaml").exists():  # the run never began
            (folder / DATA).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                folder.rmdir()
        elif isinstance(error, KeyboardInterrupt):
            print(f"Stopped. To continue: nas resume {shlex.quote(str(folder))}", file=sys.stderr)
        raise


def _plain(value: object) -> object:
    """Makes JSON of the values that a grid of parameters may hold."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _setting(key: str, value: object) -> str:
    return f"--set={key}={json.dumps(value, default=_plain, ensure_ascii=False)}"


def _train(*arguments: str, verbose: bool | None) -> None:
    summary = program.run(*arguments, verbose=verbose).decode(errors="replace")
    if verbose:  # the warnings are raised apart, and the paths after them may be temporary
        print(re.split(r"^(?:Warning|Model):", summary, flags=re.MULTILINE)[0], end="")


def search(
    arrays: Mapping[str, NDArray[Any]],
    settings: Mapping[str, object],
    run_dir: StrPath | None,
    verbose: bool | None,
) -> tuple[Run, Path | None]:
    """Returns the run, and its folder if that is kept. The data lies in it, for `nas resume`."""
    place = _temporary_folder() if run_dir is None else _kept_folder(Path(run_dir).absolute())
    with place as folder:
        np.savez(folder / DATA, **arrays)  # type: ignore[arg-type]
        flags = [_setting(key, value) for key, value in settings.items()]
        _train("search", str(folder / DATA), f"--output={folder}", *flags, verbose=verbose)
        return Run(folder), None if run_dir is None else folder


def resume(folder: Path, verbose: bool | None) -> None:
    _train("resume", str(folder), verbose=verbose)
