"""What the Python tests share: the programs under test, and ways to run them."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

ROOT = Path(__file__).parent.parent
QUICK = {
    "data": {"synthetic": {"shape": [2, 24], "classes": 3, "cases": 90}},
    "space": {"depth": 2},
    "search": {"graphs": 2, "epochs": 3, "batch_size": 16},
    "retrain": {"graphs": 1, "epochs": 4},
}


def pytest_addoption(parser):
    parser.addoption("--nas", default=str(ROOT / "build/nas"))
    parser.addoption("--probe", default=str(ROOT / "build/tests/probe"))
    parser.addoption("--shared", default="", help="a folder of outside data")
    parser.addoption("--thorough", action="store_true", help="all faults, not a seeded few")
    parser.addoption("--emulator", default=str(ROOT / "build/tests/emulator/emulated"))


class Nas:
    """Runs the program in a test's own folder."""

    def __init__(self, program, folder):
        self.program, self.folder = os.path.abspath(program), folder
        self.word = shlex.quote(self.program)  # as its advice names it

    def command(self, *arguments):
        return [self.program, *map(str, arguments)]

    def __call__(self, *arguments, status=0):
        done = subprocess.run(
            self.command(*arguments), cwd=self.folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done

    def start(self, *arguments, variables=None, **options):
        """The running process, with more variables in its environment."""
        return subprocess.Popen(
            self.command(*arguments),
            cwd=self.folder,
            env=os.environ | (variables or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def attempt(self, *arguments, **options):
        """The exit status, whatever it is, and the messages."""
        process = self.start(*arguments, **options)
        messages = process.communicate()[1]
        return process.returncode, messages

    def refusal(self, *arguments):
        done = self(*arguments, status=2)
        assert done.stdout == ""
        return done.stderr

    def config(self, name="config.yaml", **sections):
        """Writes the quick config, with some sections replaced."""
        (self.folder / name).write_text(yaml.safe_dump(QUICK | sections))
        return name

    def search(self, output="run", *options, **sections):
        self("search", self.config(**sections), "-o", output, *options)
        return self.folder / output


@pytest.fixture(autouse=True)
def no_real_card(monkeypatch):
    """The tests give the same results on a machine that has one."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def emulated_card(request, monkeypatch):
    """Makes nas find the emulator in place of a driver. Gives the emulator's folder."""
    folder = request.config.getoption("--emulator")
    if not folder:
        pytest.skip("skipped: the emulator needs the CUDA Toolkit's and cuDNN's headers")
    monkeypatch.setenv("LD_LIBRARY_PATH", folder)
    return Path(folder)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("emulated_card")
    return request.param


@pytest.fixture
def nas(request, tmp_path):
    return Nas(request.config.getoption("--nas"), tmp_path)


@pytest.fixture
def probe(request, tmp_path):
    """Runs tests/probe.c on a config, and gives its graph and arrays."""

    def run(config, steps=1, variant="portable"):
        (tmp_path / "probe.yaml").write_text(yaml.safe_dump(config))
        program = request.config.getoption("--probe")
        command = [program, tmp_path / "probe.yaml", tmp_path, str(steps), variant]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 3:
            pytest.skip(f"skipped: this processor lacks {variant}")
        assert done.returncode == 0, done.stderr
        with np.load(tmp_path / "probe.npz") as arrays:
            return json.loads((tmp_path / "arch.json").read_text()), dict(arrays)

    return run


@pytest.fixture
def faults(request, tmp_path):
    """Gives the variables with which tests/faults.c makes a change to the folder `run` go wrong."""
    library = Path(request.config.getoption("--probe")).resolve().with_name("libfaults.so")

    def variables(kind="", at=0, match=""):
        (tmp_path / "calls.log").write_text("")
        return {
            "LD_PRELOAD": str(library),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULT_FOLDER": str(tmp_path / "run"),
            "FAULT_LOG": str(tmp_path / "calls.log"),
            "FAULT_KIND": kind,
            "FAULT_AT": str(at),
            "FAULT_MATCH": match,
        }

    return variables


@pytest.fixture
def build(request):
    """The build folder."""
    return Path(request.config.getoption("--nas")).resolve().parent


@pytest.fixture
def thorough(request):
    return request.config.getoption("--thorough")


@pytest.fixture
def load(request, tmp_path):
    """Runs tests/dump.c on the keys of `data`, and gives what it read."""

    def run(train, **data):
        train = [*map(str, train)] if isinstance(train, list) else str(train)
        (tmp_path / "dump.yaml").write_text(yaml.safe_dump({"data": {"train": train, **data}}))
        program = Path(request.config.getoption("--probe")).with_name("dump")
        command = [program, tmp_path / "dump.yaml", tmp_path / ".dump.npz"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        with np.load(tmp_path / ".dump.npz") as arrays:
            return SimpleNamespace(**arrays, **json.loads(arrays["data.json"]))

    return run


@pytest.fixture(params=["avx512", "avx2", "portable"])
def variant(request):
    return request.param


@pytest.fixture
def shared(request):
    folder = request.config.getoption("--shared")
    if not folder:
        pytest.skip("skipped: NAS_SHARED_DIR is not set")
    return Path(folder)
