"""Folders of recordings, files that are read side by side, and new data that is matched by name."""

import csv
import io
import json

import numpy as np
import pytest
import scipy.io
from helpers import waves
from PIL import Image, ImageOps
from writers import arff, text

X, Y = waves(12, (3, 40), classes=2)
X, Y = X[np.argsort(Y, kind="stable")].round(), [["idle", "wave"][y] for y in sorted(Y)]
AXES = ["x", "y", "z"]
TIMES = np.arange(40) * 20


def edge_impulse(x):
    sensors = [{"name": name, "units": "g"} for name in AXES]
    return json.dumps({"payload": {"interval_ms": 20, "sensors": sensors, "values": x.T.tolist()}})


WRITERS = {
    "csv": lambda path, x: path.write_text(text([["time", *AXES], *np.c_[TIMES, x.T]])),
    "txt": lambda path, x: path.write_text(text(x.T.astype(int), " ")),
    "json": lambda path, x: path.write_text(edge_impulse(x)),
    "npy": lambda path, x: np.save(path, x.T),
    "npz": lambda path, x: np.savez(path, rate=50, t=TIMES, **dict(zip(AXES, x, strict=True))),
    "mat": lambda path, x: scipy.io.savemat(path, {"run": {"acc": x.T, "note": "fine"}}),
}


@pytest.fixture
def matio(build):
    if not (build / "nas-matlab.so").exists():
        pytest.skip("skipped: nas was built without matio")


def write(folder, pattern, cases=range(12)):
    for n in cases:
        path = folder / pattern.format(label=Y[n], n=f"{n:02}", half=n // 3)
        path.parent.mkdir(parents=True, exist_ok=True)
        WRITERS[path.suffix[1:]](path, X[n])


def halves(cases):
    return cases.reshape(len(cases), -1, 2, 20).swapaxes(1, 2).reshape(2 * len(cases), -1, 20)


def rows_of(done):
    return [*csv.DictReader(io.StringIO(done.stdout))]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("label", ["auto", "folder", "file"])
def test_a_recording_in_each_file(load, request, tmp_path, kind, label):
    if kind == "mat":
        request.getfixturevalue("matio")
    write(tmp_path, ("d/{label}.{n}." if label == "file" else "d/{label}/{n}.") + kind)
    (tmp_path / "d/README.txt").write_text("Recorded in May")
    whole, cut = load("d", label=label), load("d", label=label, window=20)
    np.testing.assert_array_equal(whole.x, X)
    np.testing.assert_array_equal(cut.x, halves(X))
    assert (whole.labels, cut.labels[::2]) == (Y, Y)
    assert len({*cut.groups}) == 12
    assert not {*cut.train_groups} & {*cut.valid_groups}


@pytest.mark.parametrize("kind", ["csv", "txt", "json", "npy", "npz"])
def test_a_model_predicts_and_scores_recordings(nas, kind):
    write(nas.folder, "d/{label}/{n}." + kind)
    write(nas.folder, "new/{n}." + kind, [0, 7, 11])
    nas.search(data={"train": "d"})
    old = rows_of(nas("predict", "run", "d"))
    assert json.loads(nas("eval", "run/best.onnx", "d").stdout)["correct"] == sum(
        row["prediction"] == y for row, y in zip(old, Y, strict=True)
    )
    (nas.folder / f"new/08.{kind}").write_text("{ broken")
    done = nas("predict", "run", "new")
    expected = [old[0]["p_idle"], old[7]["p_idle"], "", old[11]["p_idle"]]
    assert [row["p_idle"] for row in rows_of(done)] == expected
    assert f"new/08.{kind}: " in done.stderr


def test_groups_can_be_turned_off_and_a_lone_file_is_split_by_stretches(load, tmp_path):
    write(tmp_path, "d/{label}/{n}.csv")
    assert load("d", window=20, group="none").groups == []
    write(tmp_path, "e/{label}/{n}.csv", [0, 1, 6])
    loaded = load("e", window=2, valid=0.25)
    assert "a class has only one file" in loaded.notes
    assert np.count_nonzero(np.diff(loaded.in_valid) > 1) <= 2


def test_labels_in_the_files_win_over_folders(load, tmp_path):
    for n in range(12):
        (tmp_path / f"d/{n % 3}").mkdir(parents=True, exist_ok=True)
        rows = ([*step, n // 6] for step in X[n].T)
        (tmp_path / f"d/{n % 3}/{n:02}.csv").write_text(text(rows))
    assert load("d", window=40).outputs == ["0", "1"]
    assert load("d", window=40, label="folder", channels=[1, 2, 3]).outputs == ["0", "1", "2"]


def test_a_column_named_file_wins(load, tmp_path):
    (tmp_path / "a.csv").write_text(text([[*range(40), "file"], *zip(*X[:, 0].T, Y, strict=True)]))
    assert load("a.csv", label="file").labels == Y


def test_a_file_of_cases_for_each_class(load, tmp_path):
    for label, cases in ("idle", X[:6]), ("wave", X[6:]):
        (tmp_path / f"{label}.csv").write_text(text(cases[:, 0] + 0.5))
        np.save(tmp_path / f"{label}.npy", cases)
    np.testing.assert_array_equal(load("*.csv", label="file").x, X[:, :1] + 0.5)
    np.testing.assert_array_equal(load("*.npy", label="file").x, X)


def test_the_pieces_of_a_recording_are_one_group(load, tmp_path):
    write(tmp_path, "d/{label}/take{half}/part{n}.csv")
    loaded = load("d")
    np.testing.assert_array_equal(loaded.x, X)
    assert loaded.groups == [f"{Y[n]}/take{n // 3}/" for n in range(12)]


def test_the_sensors_of_a_recording_are_joined_by_time(nas, load):
    for n in range(12):
        folder = nas.folder / f"d/{Y[n]}/{n:02}"
        (folder / "meta").mkdir(parents=True)
        WRITERS["csv"](folder / "Accelerometer.csv", X[n])
        slow = [[t, t / 100 % 3 + n, -n] for t in range(-100, 900, 100)]
        (folder / "Gyroscope.csv").write_text(text([["time", "x", "y"], *slow]))
        (folder / "Metadata.csv").write_text("version,device\n3,phone\n")
        (folder / "meta/time.csv").write_text("event,time\nstart,0\nstop,1\n")
    loaded = load("d")
    np.testing.assert_array_equal(loaded.x[:, :3], X)
    expected = np.interp(TIMES, range(0, 900, 100), np.arange(9) % 3)
    np.testing.assert_allclose(loaded.x[:, 3], expected + np.arange(12)[:, None], atol=1e-5)
    assert "Accelerometer.z Gyroscope.x Gyroscope.y" in loaded.notes
    chosen = load("d", channels=["Accelerometer.y"], window=20)
    np.testing.assert_array_equal(chosen.x, halves(X[:, 1:2]))
    nas.search(data={"train": "d"})
    assert len(rows_of(nas("predict", "run", "d/idle/03"))) == 1
    assert json.loads(nas("eval", "run", "d").stdout)["cases"] == 12


def test_a_channel_in_each_file(nas, load):
    for part, order in ("train", range(12)), ("test", [11, 0, 7]):
        (nas.folder / part / "Signals").mkdir(parents=True)
        for c, axis in enumerate(AXES):
            np.savetxt(nas.folder / part / f"Signals/acc_{axis}_{part}.txt", X[order, c])
        (nas.folder / part / f"X_{part}.txt").write_text("0.5 0.25\n" * len(order))
        (nas.folder / part / f"y_{part}.txt").write_text(text([Y[n]] for n in order))
        subjects = ([n % 4 + len(part) * 10] for n in order)
        (nas.folder / part / f"subject_{part}.txt").write_text(text(subjects))
    loaded = load("train", test="test")
    np.testing.assert_array_equal(loaded.x, X)
    np.testing.assert_array_equal(loaded.test, X[[11, 0, 7]])
    assert (loaded.labels, loaded.test_groups) == (Y, ["43", "40", "43"])
    nas.search(data={"train": "train/Signals"})
    old, new = (rows_of(nas("predict", "run", f"{part}/Signals")) for part in ("train", "test"))
    assert new == [old[11], old[0], old[7]]
    assert json.loads(nas("eval", "run", "test").stdout)["cases"] == 3


def test_a_long_recording_with_its_labels(load, tmp_path):
    long, labels = np.concatenate(X, 1), np.repeat(Y, 40)
    (tmp_path / "d").mkdir()
    for axis, values in zip(AXES, long, strict=True):
        np.savetxt(tmp_path / f"d/{axis}.txt", values)
    (tmp_path / "d/labels.txt").write_text("\n".join(labels))
    np.savez(tmp_path / "named.npz", activity=labels, **dict(zip(AXES, long, strict=True)))
    np.savez(tmp_path / "matrix.npz", x=long.T, y=labels)
    for name in "d", "named.npz", "matrix.npz":
        loaded = load(name, window=40)
        np.testing.assert_array_equal(loaded.x, X)
        assert loaded.labels == Y


def test_arrays_have_bookkeeping_and_groups_too(load, tmp_path):
    long, steps = np.concatenate(X, 1), np.arange(480)
    arrays = {"data": np.c_[steps / 50, long.T], "n": steps % 64, "label": np.repeat(Y, 40)}
    np.savez(tmp_path / "a.npz", subject=steps // 40 % 3, **arrays)
    loaded = load("a.npz", window=40, group="subject")
    np.testing.assert_array_equal(loaded.x, X)
    assert loaded.groups == [*"012" * 4]


def test_recordings_without_rows_are_left_out_with_a_warning(load, tmp_path):
    write(tmp_path, "d/{label}/{n}.csv")
    for name, content in {"20.csv": "", "21.csv": "time,x,y,z\n", "notes.txt": "Left hand"}.items():
        (tmp_path / "d/idle" / name).write_text(content)
    loaded = load("d")
    np.testing.assert_array_equal(loaded.x, X)
    assert len(loaded.warnings) == 3


def test_arrays_whose_names_differ_from_file_to_file(nas, load):
    for n in range(12):
        (nas.folder / "d" / Y[n]).mkdir(parents=True, exist_ok=True)
        np.savez(nas.folder / f"d/{Y[n]}/{n:02}", **{f"X{n}_FE": X[n, 1], f"X{n}_DE": X[n, 0]})
    assert "with a * for what differs" in nas.refusal("check", "d")
    np.testing.assert_array_equal(load("d", channels=["*_DE", "*_FE"]).x, X[:, :2])


@pytest.mark.parametrize("labels", [np.array(Y), np.array(Y, object), np.arange(12) // 6])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.usefixtures("matio")
def test_matlab_sets(load, tmp_path, labels, compressed):
    arrays = {"X_train": X.astype(np.int16), "y_train": labels, "X_test": -X, "y_test": labels}
    scipy.io.savemat(tmp_path / "set.mat", arrays, do_compression=compressed)
    loaded = load("set.mat")
    np.testing.assert_array_equal(loaded.x, X)
    np.testing.assert_array_equal(loaded.test, -X)
    assert loaded.labels == [*map(str, labels)]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.usefixtures("matio")
def test_a_damaged_matlab_file_is_refused(nas, compressed):
    path = nas.folder / "set.mat"
    scipy.io.savemat(path, {"y": np.arange(12) // 6, "x": X}, do_compression=compressed)
    whole = path.read_bytes()
    path.write_bytes(whole[:-200])
    assert "truncated" in nas.refusal("check", "set.mat")
    path.write_bytes(whole[:-200] + bytes(100) + whole[-100:])
    assert not compressed or "damaged" in nas.refusal("check", "set.mat")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x89HDF\r\n\x1a\n\0", "h5py"),
        (b"PAR1\x15\0", "read_parquet"),
        (b"\xd0\xcf\x11\xe0\0", "read_excel"),
        (b'[{"a": 1}]', "read_json"),
        (b'{"payload": {"sensors": [{}, {}], "values": [[1]]}}', "each of the 2 sensors"),
        (b'{"payload": {"sen', "truncated"),
        (b"BM\0\0", "BMP"),
    ],
)
def test_other_formats_are_named(nas, content, words):
    (nas.folder / "a").write_bytes(content)
    assert words in nas.refusal("check", "a")


@pytest.mark.parametrize(
    "names", [[f"x{i}" for i in range(40)], [f"{400 + 5 * i} nm" for i in range(40)]]
)
def test_new_cases_are_matched_by_name(nas, names):
    rows = [[*names, "label"], *zip(*X[:, 0].T, Y, strict=True)]
    order = np.random.default_rng(0).permutation(41)
    (nas.folder / "old").write_text(text(rows))
    (nas.folder / "new").write_text(
        text([n or "weight", *np.take(r, order)] for n, r in enumerate(rows))
    )
    (nas.folder / "renamed").write_text(text([["other", *rows[0][1:]], *rows[1:]]))
    nas.search(data={"train": "old"})
    assert nas("predict", "run", "new").stdout == nas("predict", "run", "old").stdout
    assert "lacks the column" in nas("predict", "run", "renamed").stderr


def test_attributes_are_matched_by_name(load, tmp_path):
    (tmp_path / "a.arff").write_text(arff(X[:6, :1], Y[::2]))
    lines = arff(X[6:, :1, ::-1], Y[::2]).splitlines(keepends=True)
    lines[2:42] = lines[41:1:-1]
    (tmp_path / "b.arff").write_text("".join(lines))
    np.testing.assert_array_equal(load("*.arff").x, X[:, :1])


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "shift_jis"])
def test_encodings(nas, load, encoding):
    classes = ["歩く", "座る"] if encoding == "shift_jis" else ["Gehen über", "assis à"]
    labels = [classes[n % 2] for n in range(12)]
    (tmp := nas.folder / "a.csv").write_bytes(
        text(zip(labels, *X[:, 0].T, strict=True)).encode(encoding)
    )
    assert "data.encoding" in nas.refusal("check", tmp)
    assert load(tmp, encoding=encoding).labels == labels
    nas.search(data={"train": "a.csv", "encoding": encoding})
    assert json.loads(nas("eval", "run", "a.csv").stdout)["cases"] == 12
    assert "correct data.encoding" in nas.refusal("check", tmp, "--set=data.encoding=ascii")
    assert "iconv -l" in nas.refusal("check", tmp, "--set=data.encoding=runes")


def test_pictures_are_turned_upright(load, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    paths = [tmp_path / f"d/{n // 5}/{n}.jpg" for n in range(1, 9)]
    for orientation, path in enumerate(paths, 1):
        path.parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(pixels if orientation < 5 else pixels.swapaxes(0, 1)).save(path, exif=exif)
    expected = [np.asarray(ImageOps.exif_transpose(Image.open(path))) for path in paths]
    np.testing.assert_allclose(load("d").x, np.transpose(expected, (0, 3, 1, 2)), atol=2)


def test_a_part_is_no_class(nas, load):
    write(nas.folder, "d/{label}/{n}.csv")
    write(nas.folder, "d/val/{n}.csv", [0, 7])
    loaded = load("d")
    assert (loaded.labels, "2 files in val are left out" in loaded.warnings[0]) == (Y, True)
    assert load("d/*").outputs == ["idle", "val", "wave"]
    write(nas.folder, "e/training/{label}.{n}.json")
    write(nas.folder, "e/testing/{label}.{n}.json", [0])
    assert "testing and training are parts, not classes" in nas.refusal("check", "e")
    write(nas.folder, "f/control/{n}.csv", range(6))
    write(nas.folder, "f/test/{n}.csv", range(6, 12))
    assert load("f").outputs == ["control", "test"]
