"""predict and eval with --per-step, against windows that NumPy cuts and ONNX Runtime runs."""

import json

import numpy as np
import onnxruntime
import pytest
import soundfile
from test_recordings import rows_of
from writers import text

WINDOW, STRIDE = 16, 4
NAMES = np.array(["fast", "slow"])
BRIEF = {"search": {"graphs": 1, "epochs": 1}, "retrain": {"epochs": 3, "ensemble": 1}}


def signal(count, seed=0):
    """Values [rows, 2], and a class for each row, which changes every 50 rows."""
    kinds = np.arange(count) // 50 % 2
    values = np.sin(np.arange(count) * (1.5 - kinds))[:, None]
    return np.float32(values + np.random.default_rng(seed).normal(0, 0.5, (count, 2))), kinds


def write_log(nas, name, x, **columns):
    rows = zip(*x.T.tolist(), *columns.values(), strict=True)
    (nas.folder / name).write_text(text([["a", "b", *columns], *rows]))
    return name


def search(nas, target=False, **keys):
    x, kinds = signal(600)
    labels = kinds + x[:, 0] / 9 if target else NAMES[kinds]
    train = write_log(nas, "train.csv", x, time=np.arange(600) / 10, label=labels)
    data = {"train": train, "window": WINDOW, "stride": STRIDE, "augment": "none"}
    nas.search("run", "--threads=1", data=data | keys, **BRIEF)


def expected(nas, x, smooth=1, anchor=(WINDOW - 1) / 2, stride=STRIDE):
    """The outputs for each row of an unbroken stretch."""
    windows = np.lib.stride_tricks.sliding_window_view(x, WINDOW, 0)[::stride]
    model = onnxruntime.InferenceSession(nas.folder / "run/best.onnx")
    outputs = model.run(None, {"input": np.ascontiguousarray(windows)})[0]
    # The windows are imagined to go on past both ends. A tie goes to the later one.
    places = np.arange(-99, len(windows) + 99)
    means = []
    for row in range(len(x)):
        nearest = places[np.argsort(abs(places * stride + anchor - row - 0.01))[:smooth]]
        means.append(outputs[np.unique(nearest.clip(0, len(windows) - 1))].mean(0))
    return np.array(means)


def shares(rows):
    return np.array([[float(row[f"p_{name}"] or "nan") for name in NAMES] for row in rows])


def predict(nas, *arguments):
    return rows_of(nas("predict", "run", *arguments, "--per-step"))


def test_each_row_gets_the_nearest_windows(nas):
    search(nas)
    x, kinds = signal(1203, 1)
    labels = np.where(np.arange(len(x)) % 200 < 30, "", NAMES[kinds])
    log = write_log(nas, "new.csv", x, time=np.arange(len(x)) / 10, label=labels)
    for smooth, stride in (1, STRIDE), (2, STRIDE), (5, STRIDE), (9, 1), (1, 40):
        options = log, f"--smooth={smooth}", f"--set=data.stride={stride}"
        rows, outputs = predict(nas, *options), expected(nas, x, smooth, stride=stride)
        assert [int(row["row"]) for row in rows] == [*range(1, len(x) + 1)]
        np.testing.assert_allclose(shares(rows), outputs, atol=1e-4)
        assert [row["prediction"] for row in rows] == [*NAMES[outputs.argmax(1)]]
        score = json.loads(nas("eval", "run", *options, "--per-step").stdout)
        assert score["cases"] == np.sum(labels != "")
        assert score["correct"] == np.sum(NAMES[outputs.argmax(1)] == labels)

    rows = predict(nas, log, "--threshold=slow=0.1")
    assert [row["prediction"] == "slow" for row in rows] == [*(expected(nas, x)[:, 1] >= 0.1)]


def test_rows_are_no_independent_cases(nas):
    search(nas)
    x, kinds = signal(2000, 1)
    log = write_log(nas, "new.csv", x, time=np.arange(2000) / 10, label=NAMES[kinds])
    score = json.loads(nas("eval", "run", log, "--per-step").stdout)
    low, high = score["interval"]["accuracy"]
    variance = score["accuracy"] * (1 - score["accuracy"])
    assert high - low > 3 * np.sqrt(variance * WINDOW / 2000) > 0


def test_no_window_answers_across_a_gap_or_a_file(nas):
    search(nas)
    x, kinds = signal(160, 1)
    times = (np.arange(160) + 99 * np.repeat([0, 1, 2], [70, 9, 81])) / 10
    write_log(nas, "1.csv", x, time=times, label=NAMES[kinds])
    write_log(nas, "2.csv", x[:5], time=times[:5], label=NAMES[kinds[:5]])
    write_log(nas, "3.csv", x[20:60], time=times[:40], label=NAMES[kinds[20:60]])
    options = "run", "1.csv", "2.csv", "3.csv", "--per-step", "--smooth=3"
    done = nas("predict", *options)
    parts = [x[:70], x[70:79], x[79:], x[:5], x[20:60]]
    outputs = [expected(nas, part, 3) if len(part) > 9 else part * np.nan for part in parts]
    np.testing.assert_allclose(shares(rows_of(done)), np.vstack(outputs), atol=1e-4)
    files = np.repeat(["1.csv", "2.csv", "3.csv"], [160, 5, 40])
    assert [row["file"] for row in rows_of(done)] == [*files]
    assert "14 of the rows" in done.stderr
    assert json.loads(nas("eval", *options).stdout)["cases"] == 205 - 14


def test_rows_keep_the_order_of_the_file(nas):
    search(nas)
    x = signal(120, 1)[0]
    write_log(nas, "back.csv", x[::-1], time=np.arange(120)[::-1] / 10)
    np.testing.assert_allclose(shares(predict(nas, "back.csv")), expected(nas, x)[::-1], atol=1e-4)

    ids = ["p", "q"] * 60
    write_log(nas, "mixed.csv", x, time=np.arange(120) // 2 / 10, id=ids)
    rows = predict(nas, "mixed.csv", "--set=data.id=id")
    assert [row["id"] for row in rows] == ids
    for first in 0, 1:
        np.testing.assert_allclose(shares(rows)[first::2], expected(nas, x[first::2]), atol=1e-4)


@pytest.mark.parametrize("rate", [4, 30])
def test_a_resampled_log_keeps_its_own_rows(nas, rate):
    search(nas, rate=10)
    times = np.arange(20 * rate) / rate
    times = np.r_[times, 100 + times]
    x = np.float32(np.c_[np.sin(times * times / 40), np.cos(times)])
    log = write_log(nas, "new.csv", x, time=times)
    rows, windows = predict(nas, log), rows_of(nas("predict", "run", log))
    assert [int(row["row"]) for row in rows] == [*range(1, len(x) + 1)]
    middles = np.array([times[int(window["row"]) - 1] + 0.75 for window in windows])
    for time, outputs in zip(times, shares(rows), strict=True):
        distances = abs(middles - time)
        near = shares(windows)[distances <= distances.min() + 0.35]
        assert (near == outputs).all(1).any()


def test_a_target_belongs_to_the_last_row_of_its_window(nas):
    search(nas, target=True)
    x, kinds = signal(150, 1)
    targets = kinds + x[:, 0] / 9
    log = write_log(nas, "new.csv", x, time=np.arange(150) / 10, label=["", *targets[1:]])
    outputs = expected(nas, x, anchor=WINDOW - 1)[:, 0]
    found = [float(row["prediction"]) for row in predict(nas, log)]
    np.testing.assert_allclose(found, outputs, atol=1e-4)
    score = json.loads(nas("eval", "run", log, "--per-step").stdout)
    assert score["rmse"] == pytest.approx(np.sqrt(np.mean((outputs - targets)[1:] ** 2)), rel=1e-3)


def test_labels_from_a_file_or_a_folder(nas):
    search(nas)
    x, kinds = signal(130, 1)
    choices = expected(nas, x).argmax(1)
    (nas.folder / "data/slow").mkdir(parents=True)
    log = write_log(nas, "data/slow/1.csv", x, time=np.arange(130) / 10)
    (nas.folder / "labels.txt").write_text("\n".join(NAMES[kinds]))
    for options, truth in [
        ((log, "--labels=labels.txt", "--set=data.label=none"), kinds),
        (("data", "--set=data.label=folder"), 1),
    ]:
        score = json.loads(nas("eval", "run", *options, "--per-step").stdout)
        assert (score["cases"], score["correct"]) == (130, np.sum(choices == truth))


def test_the_rows_of_sound_are_its_samples(nas):
    for kind, name in enumerate(NAMES):
        (nas.folder / "clips" / name).mkdir(parents=True)
        for n in range(4):
            x = signal(100, n)[0][50 * kind :][:50] / 4
            soundfile.write(nas.folder / f"clips/{name}/{n}.wav", x, 8000, "FLOAT")
    data = {"train": "clips", "window": WINDOW, "stride": STRIDE, "augment": "none"}
    nas.search("run", "--threads=1", data=data, space={"ensembles": {"features": ["raw"]}}, **BRIEF)
    x = signal(90, 9)[0] / 4
    soundfile.write(nas.folder / "new.wav", x, 8000, "FLOAT")
    np.testing.assert_allclose(shares(predict(nas, "new.wav")), expected(nas, x), atol=1e-4)


def test_a_model_of_whole_cases_and_refusals(nas):
    x = signal(60, 1)[0]
    cases = np.float32(np.random.default_rng(0).normal(size=(40, 2, WINDOW)))
    np.savez(nas.folder / "cases.npz", x=cases, y=NAMES[np.arange(40) % 2])
    nas.search("run", "--threads=1", data={"train": "cases.npz", "augment": "none"}, **BRIEF)
    log = write_log(nas, "new.csv", x, label=[""] * 60)
    cut = f"--set=data.window={WINDOW}", f"--set=data.stride={STRIDE}", "--set=data.label=label"
    np.testing.assert_allclose(shares(predict(nas, log, *cut)), expected(nas, x), atol=1e-4)
    for arguments, cause in [
        ((log, "--per-step"), "data.window"),
        (("cases.npz", "--per-step", cut[0]), "finished cases"),
        ((log, *cut, "--smooth=3"), "needs --per-step"),
        ((log, *cut, "--per-step", "--per-recording"), "either"),
        *(((log, *cut, "--per-step", f"--smooth={n}"), "whole number") for n in (0, 1.5, 1e9, "x")),
    ]:
        assert cause in nas.refusal("predict", "run", *arguments)
    assert "no row has both" in nas.refusal("eval", "run", log, *cut, "--per-step")
