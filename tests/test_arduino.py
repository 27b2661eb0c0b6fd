"""The Arduino library: its layout, and its sketch against `nas predict`, also on a Cortex-M4."""

import shutil

import numpy as np
import pytest
from conftest import ROOT
from exports import CORTEX_M4, WARNINGS, needs_arm, predictions, shell
from helpers import files_in
from test_export import search
from test_int8 import run_on_board
from test_per_step import BRIEF, NAMES, STRIDE, WINDOW, signal, write_log
from test_recordings import rows_of
from writers import text

SKETCH = "examples/Predict/Predict.ino"
REQUIRED = {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"}
PRECISIONS = pytest.mark.parametrize("precision", ["float32", "int8"])


def compile_library(library, tools="", options=()):
    """As the IDE does: the library as C, and the sketch as C++."""
    (source,) = library.glob("src/*.c")
    common = *WARNINGS, *options, "-I", library / "src", "-I", ROOT / "tests/arduino", "-c"
    shell(f"{tools}gcc", "-std=gnu11", *common, source, "-o", "library.o", cwd=library.parent)
    sketch = "-std=gnu++11", "-fno-exceptions", "-xc++", library / SKETCH, "-o", "sketch.o"
    shell(f"{tools}g++", *common, *sketch, cwd=library.parent)


def on_desk(library):
    checks = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    compile_library(library, options=checks)
    shell("g++", *checks, "library.o", "sketch.o", "-o", "desk", cwd=library.parent)
    return shell("./desk", cwd=library.parent).decode().splitlines()


def on_board(library):
    needs_arm()
    if not shutil.which("qemu-system-arm"):
        pytest.skip("skipped: qemu-system-arm is not installed")
    compile_library(library, "arm-none-eabi-", ["-mcpu=cortex-m0plus", "-mthumb", "-Os"])
    compile_library(library, "arm-none-eabi-", CORTEX_M4)
    start = library.parent / "start.c"
    start.write_text('#include "board.h"\n')
    return run_on_board(library.parent, start, "library.o", "sketch.o").splitlines()


def answers_to(library, lines):
    """What the sketch prints after its self-test, which is the same in both places."""
    (library.parent / "serial.txt").write_text(lines)
    printed = on_desk(library)
    assert printed[0] == "# the self-test passes"
    assert on_board(library) == printed
    return printed[1:]


def export(nas, *options, folder="Moves"):
    nas("export", "run", "--format=arduino", "-o", folder, *options)
    return nas.folder / folder


@PRECISIONS
def test_a_stream_gives_the_answers_of_predict(nas, precision):
    x, kinds = signal(600)
    train = write_log(nas, "train.csv", x, label=NAMES[kinds])
    data = {"train": train, "window": WINDOW, "stride": STRIDE, "augment": "none"}
    nas.search(data=data, deploy={"precision": precision}, **BRIEF)
    library = export(nas, "--prefix=moves")
    assert "moves_push(" in (library / SKETCH).read_text()
    assert precision in (library / "library.properties").read_text()
    assert (library / "src/moves.c").read_text() == nas(
        "export", "run", "--format=c", "--prefix=moves"
    ).stdout

    x = signal(200, 1)[0]
    x[-WINDOW:, 0], x[-1, 1] = 0, 1e4
    rows = rows_of(nas("predict", "run", write_log(nas, "new.csv", x)))
    assert {row["prediction"] for row in rows} == {*NAMES}
    faulty = ["1", "1,2,3", "1,2x", "1," + "1" * 99]
    lines = "\n".join(faulty) + "\n" + (nas.folder / "new.csv").read_text().replace("\n", "\r\n")
    printed = answers_to(library, lines)
    assert printed[:5] == ["# a line was left out"] * 5  # the last is the header
    for answer, row in zip(printed[5:], rows, strict=True):
        name, probability = answer.split()[:2]
        assert name == row["prediction"]
        assert float(probability) == pytest.approx(float(row[f"p_{name}"]), abs=1e-4)
    assert [answer.count("#") for answer in printed[5:]] == [0] * (len(rows) - 1) + [2]


@PRECISIONS
def test_pictures_with_targets(nas, precision):
    cases = search(nas, (2, 6, 5), targets=2, deploy={"precision": precision})
    library = export(nas)
    assert "model_push" not in (library / SKETCH).read_text()
    printed = answers_to(library, text(cases.reshape(len(cases), -1).tolist(), " "))
    outputs = np.array([answer.split()[1::2] for answer in printed], float)
    np.testing.assert_allclose(outputs, predictions(nas, "run", cases), rtol=1e-6)


def test_the_folder(nas):
    search(nas)
    library = export(nas, folder="new/My-Model_2/")
    files = files_in(library)
    names = {str(path.relative_to(library)) for path in files}
    assert names == {"library.properties", "src/model.c", "src/model.h", SKETCH}
    lines = (library / "library.properties").read_text().splitlines()
    properties = dict(line.split("=", 1) for line in lines)
    assert properties.keys() >= REQUIRED
    assert (properties["name"], properties["includes"]) == ("My-Model_2", "model.h")

    (library / "src/model.c").write_text("old")
    (library / "notes.txt").write_text("mine")
    assert files_in(export(nas, folder=library)) == files | {library / "notes.txt": b"mine"}

    (nas.folder / "Other").mkdir()
    (nas.folder / "Other/library.properties").write_text("name=Other\n")
    before = files_in(nas.folder)
    for options, cause in [
        ((), "name it with -o"),
        (("-o", "Other"), "earlier export"),
        (("-o", "run"), "earlier export"),
        (("-o", "data.npz"), "earlier export"),
        (("-o", "run/checkpoints/Moves"), "belongs to a run"),
        (("-o", "moves.c"), "contradicts"),
        (("-o", "Moves", "--prefix=../x"), "--prefix"),
        (("-o", "Moves", "--prefix=Math"), "would hide the header math.h"),
        *((("-o", name), "library's name") for name in ("a b", "a\nb=c", "_a", "12", "a" * 64)),
    ]:
        assert cause in nas.refusal("export", "run", "--format=arduino", *options)
    assert files_in(nas.folder) == before
