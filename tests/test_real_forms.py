"""The files in the shared folder `cases/`, in the forms that real devices and apps write."""

import csv
import io
import json
import shutil
from collections import Counter

import numpy as np
import pytest

WISDM = {"window": 20, "label": 2, "time": 3, "group": 1}
TWO = {"idle": 5, "wave": 5}
# For each folder: its data, the keys, the shape of a case, the classes, and words of the account.
FILES = {
    "arduino-file-per-class": (
        "*.csv",
        {"window": 20, "label": "file"},
        (6, 20),
        {"curl": 8, "jab": 8},
        "stretches",
    ),
    "arduino-plotter-names": (
        "log.txt",
        {"window": 20, "label": "last"},
        (3, 20),
        {"0": 6, "1": 6},
        "channels ax ay az",
    ),
    "bursty-timestamps": ("log.csv", {"window": 20}, (3, 20), {"idle": 12, "wave": 12}, "bursts"),
    "csv-folder-one-column": ("data", {}, (1, 64), TWO, "their folders"),
    "csv-folder-per-class": ("data", {}, (3, 32), TWO, "channels accX accY accZ"),
    "csv-folder-per-class/": ("data", {"window": 32}, (3, 32), TWO, "each file is a group"),
    "edge-impulse-csv": (
        "training",
        {"window": 32, "label": "file"},
        (3, 32),
        TWO,
        "channels accX accY accZ",
    ),
    "edge-impulse-json": ("training", {}, (3, 32), TWO, "channels accX accY accZ"),
    "exif-rotation": ("phone", {}, (3, 24, 32), {"columns": 8, "rows": 8}, "images"),
    "image-other-formats": (
        "data",
        {},
        (3, 24, 32),
        {"columns": 8, "rows": 8},
        "6 pictures are left out",
    ),
    "image-test-beside-classes": (
        "data",
        {},
        (3, 24, 32),
        {"columns": 8, "rows": 8},
        "16 files in test are left out",
    ),
    "labview-lvm": (
        "run.lvm",
        {"window": 20, "label": "State"},
        (2, 20),
        {"0": 6, "1": 6},
        "time in column 'X_Value', channels Shaft Case, windows of 20 rows every 20, "
        "cut at steps over 0.0015, 22 lines above",
    ),
    "latin1-header": ("log.csv", {"window": 20}, (3, 20), {"idle": 6, "wave": 6}, "data.encoding"),
    "latin1-header/": (
        "log.csv",
        {"window": 20, "channels": ["ax (m/s²)"], "encoding": "latin1"},
        (1, 20),
        {"idle": 6, "wave": 6},
        "'ax (m/s²)'",
    ),
    "matlab-mat": ("set.mat", {}, (3, 32), {"0": 10, "1": 10}, "MATLAB"),
    "npz-array-per-channel": (
        "data",
        {"window": 64},
        (2, 64),
        {"sound": 12, "worn": 12},
        "channels Housing_Accel_X Housing_Accel_Y",
    ),
    "openbci": (
        "raw.txt",
        {"window": 20, "label": "Marker Channel"},
        (6, 20),
        {"1": 12, "2": 12},
        "without column 'Sample Index'",
    ),
    "physics-toolbox-clock": (
        "log.csv",
        {"window": 20},
        (3, 20),
        {"idle": 6, "wave": 6},
        "2 gaps in time",
    ),
    "sd-repeated-header": (
        "log.csv",
        {"window": 20},
        (3, 20),
        {"idle": 8, "wave": 8},
        "7 repeated headers left out",
    ),
    "serial-cut-lines": (
        "log.txt",
        {"window": 20, "label": "last", "time": 1},
        (3, 20),
        {"0": 6, "1": 6},
        "1 line above the data left out, 2 stray lines",
    ),
    "uci-har": (
        "train/Inertial Signals",
        {},
        (3, 32),
        {"1": 5, "2": 8, "3": 11},
        "groups in subject_train.txt",
    ),
    "wisdm-joined-rows": (
        "raw.txt",
        WISDM,
        (3, 20),
        {"Jogging": 11, "Sitting": 12},
        "1 stray line left out, such as line 301",
    ),
    "wisdm-semicolon": (
        "raw.txt",
        WISDM,
        (3, 20),
        {"Jogging": 12, "Sitting": 12},
        "channels in columns 4, 5, 6",
    ),
    "wisdm-semicolon/": (
        "raw.txt",
        {"window": 20, "label": 2},
        (3, 20),
        {"Jogging": 12, "Sitting": 12},
        "without column 1",
    ),
}
QUICK = ["--set=search.graphs=2", "--set=search.epochs=1", "--set=retrain.epochs=30", "--quiet"]


@pytest.mark.parametrize("name", FILES)
def test_files(load, shared, build, name):
    if name == "matlab-mat" and not (build / "nas-matlab.so").exists():
        pytest.skip("skipped: nas was built without matio")
    data, keys, shape, classes, words = FILES[name]
    loaded = load(shared / "cases/files" / name / data, **keys)
    assert (loaded.x.shape[1:], Counter(loaded.labels)) == (shape, classes)
    assert words in "\n".join([loaded.notes, *loaded.warnings])


def test_channels_in_files_keep_their_values(load, shared):
    folder = shared / "cases/files/uci-har/train"
    loaded = load(folder / "Inertial Signals", train_labels=str(folder / "y_train.txt"))
    files = sorted((folder / "Inertial Signals").iterdir())
    np.testing.assert_array_equal(loaded.x, np.float32([*map(np.loadtxt, files)]).swapaxes(0, 1))
    assert loaded.groups == (folder / "subject_train.txt").read_text().split()


@pytest.mark.parametrize(
    ("path", "keys", "words"),
    [
        ("files/parquet/set.parquet", [], "pandas.read_parquet"),
        ("files/latin1-header/log.csv", ["window=20", "channels=[ax (m/s²)]"], "data.encoding"),
        ("values/cp1252_labels.csv", [], "data.encoding"),
        ("values/utf16.txt", [], "data.encoding: utf-16"),
    ],
)
def test_refusals_name_a_remedy(nas, shared, path, keys, words):
    settings = (f"--set=data.{key}" for key in keys)
    assert words in nas.refusal("check", shared / "cases" / path, *settings)


@pytest.mark.parametrize(
    ("name", "keys", "shape", "words"),
    [
        ("cp1252_labels.csv", {"encoding": "windows-1252"}, (60, 1, 12), "Gehen über"),
        ("utf16.txt", {"encoding": "utf-16"}, (60, 1, 12), "table with tabs"),
        ("interleaved.csv", {"window": 20}, (40, 1, 20), "alternate by column 'subject'"),
        ("newest_first.csv", {"window": 20}, (60, 3, 20), "read oldest first"),
        ("month_name.csv", {"window": 10}, (47, 3, 10), "time in column 'timestamp'"),
    ],
)
def test_values(load, shared, name, keys, shape, words):
    loaded = load(shared / "cases/values" / name, **keys)
    assert loaded.x.shape == shape
    assert words in " ".join([loaded.notes, *loaded.labels])


@pytest.mark.parametrize(
    ("train", "new", "keys"),
    [
        ("values/ts_train.csv", "values/ts_next_day.csv", ["window=20"]),
        ("values/cp1252.csv", "values/cp1252_swapped.csv", ["window=10"]),
        ("values/cases.csv", "values/cases_reversed.csv", []),
        ("files/exif-rotation/upright", "files/exif-rotation/phone", ["augment=none"]),
    ],
)
def test_new_data_scores_like_the_old(nas, shared, train, new, keys):
    train, new = shared / "cases" / train, shared / "cases" / new
    nas("search", train, "-o", "run", *QUICK, *(f"--set=data.{key}" for key in keys))
    scores = [json.loads(nas("eval", "run", data).stdout)["accuracy"] for data in (train, new)]
    assert scores == [1, 1]


def test_a_case_without_values_gets_an_empty_prediction(nas, shared):
    for name in "cases.csv", "empty_case.csv":
        shutil.copy(shared / "cases/values" / name, nas.folder)
    nas("search", "cases.csv", "-o", "run", *QUICK)
    whole, holed = (nas("predict", "run", name) for name in ("cases.csv", "empty_case.csv"))
    expected = [*csv.reader(io.StringIO(whole.stdout))]
    expected[5] = [""] * 4
    assert [*csv.reader(io.StringIO(holed.stdout))] == expected
    assert "line 6: all its values are missing; its prediction is left empty" in holed.stderr
