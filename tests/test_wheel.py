"""The wheel that scripts/wheel builds, in an environment of its own."""

import re
import sys

import pytest
from conftest import ROOT, Nas
from helpers import result_of
from test_install import BRIEF, run

USE_THE_PACKAGE = """
import numpy, scipy.io, sys
from nas_search import NasClassifier
x = numpy.random.default_rng(0).normal(size=(60, 16)) + numpy.arange(60)[:, None] % 2 * 3
y = numpy.array(["low", "high"] * 30)
config = dict(setting.split("=") for setting in sys.argv[1:]) | {"retrain.epochs": 10}
assert NasClassifier(config=config).fit(x, y).score(x, y) == 1
scipy.io.savemat("cases.mat", {"x": x, "y": numpy.arange(60) % 2})
"""


def test_the_wheel_carries_its_libraries(tmp_path, thorough, monkeypatch):
    if not thorough:
        pytest.skip("skipped: it builds everything again; use --thorough")
    monkeypatch.chdir(tmp_path)
    run(ROOT / "scripts/wheel", "dist")
    (wheel,) = tmp_path.glob("dist/nas_search-*-py3-none-manylinux*.whl")
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-compile", wheel)

    (package,) = tmp_path.glob("venv/lib/*/site-packages/nas_search")
    assert (package / "py.typed").exists()
    for binary in ("bin/nas", "lib/predictor.so", "lib/nas/nas-matlab.so"):
        paths = re.findall(r"(\S+) => (\S+)", run("ldd", package / binary))
        outside = {name.split(".")[0] for name, path in paths if str(tmp_path) not in path}
        assert outside <= {"libc", "libm", "libresolv", "libz", "libgcc_s", "libstdc++"}

    run("venv/bin/python", "-c", USE_THE_PACKAGE, *BRIEF)
    nas = Nas("venv/bin/nas", tmp_path)
    assert nas("--version").stdout == f"nas {wheel.name.split('-')[1]}\n"
    nas("search", "cases.mat", *(f"--set={setting}" for setting in BRIEF))
    assert result_of(tmp_path / "runs/cases")["status"] == "finished"
