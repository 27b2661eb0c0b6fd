"""Test cases have no say in the model: changing only them leaves best.onnx with the same bytes."""

import json
import shutil

import numpy as np
import pytest
from conftest import ROOT
from helpers import result_of, waves
from PIL import Image
from writers import arff, cifar, idx, long_table, spell, text, ts

TINY = {
    "threads": 1,
    "space": {"depth": 1},
    "search": {"graphs": 1, "epochs": 1},
    "retrain": {"graphs": 1, "epochs": 1},
}


def cases(count, lengths, seed, classes="abc", channels=2):
    """Signals whose lengths take turns."""
    values, labels = waves(count, (channels, max(lengths)), len(classes), seed)
    signals = [x[:, : lengths[n % len(lengths)]] for n, x in enumerate(values)]
    return signals, [classes[k] for k in labels]


def two_tests(lengths, other_lengths, channels=2):
    """They differ in values, lengths, number and labels. The second has a gap and a wild value."""
    signals, labels = cases(13, other_lengths, 2, "0ba", channels)
    signals = [3 * x + 50 for x in signals]
    signals[1][0, 1], signals[2][0, 2] = np.nan, 4294967295
    return [cases(6, lengths, 1, channels=channels), (signals, labels)]


def padded(signals, length):
    return np.array(
        [np.pad(x, [(0, 0), (0, length - x.shape[1])], constant_values=np.nan) for x in signals]
    )


def codes(labels):
    return np.array([ord(label) % 10 for label in labels], np.uint8)


def pixels(signal, shape):
    return np.resize(np.nan_to_num(signal).clip(0, 255), shape).astype(np.uint8)


def write_table(path, signals, labels):
    rows = zip(padded(signals, 16), labels, strict=True)
    path.write_text(text([y, *spell(x)] for x, y in rows))


def write_npz(path, signals, labels):
    with open(path, "wb") as file:
        np.savez(file, x=padded(signals, 16), y=labels)


def write_npy(path, signals, labels):
    path.mkdir()
    np.save(path / "X.npy", padded(signals, 16))
    np.save(path / "y.npy", labels)
    return "/X.npy"


def write_idx(path, signals, labels):
    path.mkdir()
    (path / "a-images-idx3-ubyte").write_bytes(idx(padded(signals, 16)))
    (path / "a-labels-idx1-ubyte").write_bytes(idx(codes(labels)))
    return "/a-images-idx3-ubyte"


def write_cifar(path, signals, labels):
    path.write_bytes(cifar(np.array([pixels(x, (3, 32, 32)) for x in signals]), codes(labels)))


def write_images(path, signals, labels):
    """The longer the signal, the larger the image. The largest are in colour."""
    for n, (x, y) in enumerate(zip(signals, labels, strict=True)):
        (path / y).mkdir(parents=True, exist_ok=True)
        side = x.shape[1]
        shape = (side, side, 3) if side > 12 else (side, side)
        Image.fromarray(pixels(x, shape)).save(path / y / f"{n:02}.png")


WRITERS = {
    "table": write_table,
    "log": lambda path, *data: path.write_text(long_table(*data)) and None,
    "ts": lambda path, *data: path.write_text(ts(*data)) and None,
    "arff": lambda path, x, y: path.write_text(arff(padded(x, 16), y)) and None,
    "npz": write_npz,
    "npy": write_npy,
    "idx": write_idx,
    "cifar": write_cifar,
    "images": write_images,
}
KEYS = {"log": {"id": "run"}}


def write(nas, form, name, data):
    """Returns the path to give in a config."""
    return name + (WRITERS[form](nas.folder / name, *data) or "")


def model_for(nas, name, **data):
    run = nas.search(f"run-{name}", data={"augment": "none", **data}, **TINY)
    assert result_of(run)["best"]["test"]["cases"]
    return (run / "best.onnx").read_bytes()


def channels_of(form):
    return 1 if form == "table" else 2


@pytest.mark.parametrize("form", WRITERS)
def test_a_test_source_of_its_own(nas, form):
    train = write(nas, form, "train", cases(24, [8, 10, 9, 12], 0, channels=channels_of(form)))
    models = [
        model_for(nas, n, train=train, test=write(nas, form, f"t{n}", test), **KEYS.get(form, {}))
        for n, test in enumerate(two_tests([9], [16, 5], channels_of(form)))
    ]
    assert models[0] == models[1]


@pytest.mark.parametrize("lengths", [[8, 10, 9, 12], [12]], ids=["unequal", "equal"])
@pytest.mark.parametrize("form", [form for form in WRITERS if form != "images"])
def test_files_listed_as_test_groups(nas, form, lengths):
    """They come first, and the second time there are more of them."""
    channels = channels_of(form)
    train = [write(nas, form, f"r{n}", cases(6, lengths, n, channels=channels)) for n in range(5)]
    models = []
    for n, test in enumerate(two_tests([12], [16, 5], channels)):
        tests = [write(nas, form, f"t{n}{copy}", test) for copy in range(1 + 2 * n)]
        keys = {"train": tests + train, "test": tests, "group": "file", **KEYS.get(form, {})}
        models.append(model_for(nas, n, **keys))
    assert models[0] == models[1]


def test_images_listed_as_test_groups(nas):
    write(nas, "images", "train", cases(12, [8, 10], 0))
    models = []
    for n, test in enumerate(two_tests([9], [16])):
        folder = nas.folder / write(nas, "images", f"t{n}", test)
        tests = sorted(map(str, folder.glob("*/*.png")))
        models.append(model_for(nas, n, train=[str(folder), "train"], test=tests, group="file"))
    assert models[0] == models[1]


def grouped_table(path, signals, labels, groups):
    rows = zip(padded(signals, 16), labels, groups, strict=True)
    header = ["subject", "label", *(f"x{i}" for i in range(16))]
    path.write_text(text([header, *([who, y, *spell(x)] for x, y, who in rows)]))
    return {}


def grouped_npz(path, signals, labels, groups):
    with open(path, "wb") as file:
        np.savez(file, x=padded(signals, 16), y=labels, subject=groups)
    return {}


def grouped_log(path, signals, labels, groups, **keys):
    """Training subjects pause once in each signal; others have a rate that would hide that."""
    rows, now = [["time", "subject", "run", "value", "label"]], 0
    for n, (x, y, who) in enumerate(zip(signals, labels, groups, strict=True)):
        is_slow = who.startswith("slow")
        for i, value in enumerate(spell(np.tile(x, 3 if is_slow else 1))):
            now += 10 if is_slow else 5 if i == 5 else 1
            rows.append([now, who, f"r{n}", value, y])
    path.write_text(text(rows))
    return {"channels": ["value"], **keys}


GROUPED = {
    "table": grouped_table,
    "npz": grouped_npz,
    "ids": lambda *data: grouped_log(*data, id="run"),
    "windows": lambda *data: grouped_log(*data, window=4, stride=2),
}


@pytest.mark.parametrize("form", GROUPED)
def test_test_groups_within_one_file(nas, form):
    signals, labels = cases(36, [8, 10, 9, 12], 0, channels=1)
    groups = [f"s{n // 3}" for n in range(36)]
    models = []
    for n, (x, y) in enumerate(two_tests([9], [16, 15], channels=1)):
        held = [f"slow{i // 5}" if n else "ann" for i in range(len(x))]
        keys = GROUPED[form](nas.folder / f"d{n}", x + signals, y + labels, held + groups)
        models.append(model_for(nas, n, train=f"d{n}", group="subject", test=[*{*held}], **keys))
    assert models[0] == models[1]


@pytest.mark.parametrize("lengths", [[8, 10, 9, 12], [12]], ids=["unequal", "equal"])
@pytest.mark.parametrize("form", ["table", "log", "ts", "arff", "npz", "images"])
def test_a_test_fraction(nas, load, form, lengths):
    """The labels and their number decide the draw, so here only values and lengths change."""
    channels, keys = channels_of(form), {"test": 0.6, "valid": 0.1, **KEYS.get(form, {})}
    signals, labels = cases(30, lengths, 0, channels=channels)
    order = np.argsort(labels, kind="stable")  # as images are read
    signals, labels = [signals[n] for n in order], sorted(labels)
    places = load(write(nas, form, "a", (signals, labels)), **keys).in_test
    others = two_tests([9], [16, 15, 5, 16], channels)[1][0]
    for n, place in enumerate(places):
        signals[place] = others[n % len(others)]
    write(nas, form, "b", (signals, labels))
    assert model_for(nas, "a", train="a", **keys) == model_for(nas, "b", train="b", **keys)


def test_long_test_cases_are_squeezed_as_new_cases_are(nas, load):
    signals, labels = cases(30, [8, 10, 9, 12], 0)
    places = load(write(nas, "ts", "a", (signals, labels)), test=0.3).in_test
    signals[places[0]] = two_tests([9], [20])[1][0][1]  # the one with a gap
    signals[places[1]] = signals[places[1]][:, :3]
    write(nas, "ts", "a", (signals, labels))
    write(nas, "ts", "new", ([signals[n] for n in places], [labels[n] for n in places]))
    loaded = load("a", test=0.3)
    assert loaded.x.shape == (30, 2, 12)
    assert "1 long case squeezed" in loaded.notes
    write(nas, "ts", "rest", cases(30, [8, 12], 0))
    np.testing.assert_array_equal(loaded.x[places], load("rest", test="new").test)


def test_a_class_of_the_test_groups_alone_counts_as_wrong(nas):
    signals, labels = cases(30, [16], 0, channels=1)
    labels[-2:] = "zz"
    grouped_table(nas.folder / "a.csv", signals, labels, [n // 6 for n in range(30)])
    config = nas.config(data={"train": "a.csv", "group": "subject", "test": [4]}, **TINY)
    said = nas("search", config, "-o", "run").stderr
    assert "2 cases of data.test with a label that the training data lacks" in said
    assert "such as 'z'" in said
    assert json.loads((nas.folder / "run/best.json").read_text())["classes"] == [*"abc"]
    test = result_of(nas.folder / "run")["best"]["test"]
    assert (test["cases"], [*test["groups"]]) == (6, ["4"])


@pytest.mark.parametrize("name", ["listed-groups", "wild-target"])
def test_a_run_of_the_first_release_keeps_its_data(nas, name):
    """Release 4351793 began each, with wild numbers and a test case that is the longest."""
    run = shutil.copytree(ROOT / "tests/stored/format-1" / name, nas.folder / "run")
    moved = "--set=data.train=run/cases.csv"
    assert "-9999 (" in nas("resume", "run", moved).stderr
    assert json.loads((run / "best.json").read_text())["networks"][0]["input"] == [1, 12]
    assert b"channel_ranges" not in (run / "best.onnx").read_bytes()
    assert "each case [1, 8]" in nas("check", "run/config.yaml", moved).stdout
