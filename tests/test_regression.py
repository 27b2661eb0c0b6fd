"""Numbers as targets: in every format, and from a search to its predictions."""

import csv
import io
import json

import numpy as np
import onnxruntime
import pytest
import writers
from helpers import model_of, result_of
from writers import spell, text

RNG = np.random.default_rng(0)
GAINS = RNG.uniform(1, 3, 60)
X = np.float32(GAINS[:, None] * np.sin(np.arange(8) + RNG.uniform(0, 6, (60, 1))))
Y = np.float32(np.c_[500 + 40 * GAINS, -0.01 * GAINS**2])
NAMES = [f"x{i}" for i in range(8)]
ROWS = [[*spell(x), *spell(y)] for x, y in zip(X, Y, strict=True)]
BOTH = [[*NAMES, "fat", "water"], *ROWS]
ONE = [row[:-1] for row in ROWS]
VALUES = text(row[:8] for row in ROWS)
ARFF = "@relation r\n" + "".join(f"@attribute {name} numeric\n" for name in BOTH[0][:-1])
SHORT = {
    "space": {"depth": 1},
    "search": {"graphs": 1, "epochs": 2, "batch_size": 8},
    "retrain": {"graphs": 1, "epochs": 25, "ensemble": 2},
}


def saved(save, *arrays, **named):
    save(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


def write(folder, data):
    """Turns the contents among the keys into files."""
    for key in {"train", "train_labels", "test"} & data.keys():
        content = data[key]
        (folder / key).write_bytes(content.encode() if isinstance(content, str) else content)
        data = data | {key: key}
    return data


def german(content):
    return content.replace(",", ";").replace(".", ",")


def npz(y):
    return {"train": saved(np.savez, x=X, y=y)}


def apart(labels, **keys):
    return {"train": VALUES, "train_labels": labels, **keys}


SOURCES = {
    "named": (1, {"train": text([[*NAMES, "Target"], *ONE])}),
    "last": (1, {"train": text(ONE), "label": "last"}),
    "by name": (2, {"train": german(text(BOTH)), "label": ["fat", "water"]}),
    "by number": (2, {"train": text([r[9], *r[:9]] for r in ROWS), "label": [10, 1]}),
    "ts": (
        1,
        {
            "train": "@targetLabel true\n@data\n"
            + text([",".join(r[:8]) + ":" + r[8]] for r in ROWS)
        },
    ),
    "arff": (1, {"train": ARFF + "@data\n" + text(ONE)}),
    "arff of two": (
        2,
        {"train": ARFF + "@attribute w real\n@data\n" + text(ROWS), "label": ["fat", "w"]},
    ),
    "npz": (1, npz(Y[:, 0])),
    "npz of two": (2, npz(np.asfortranarray(Y, ">f8"))),
    "npy": (2, apart(saved(np.save, Y))),
    "idx": (1, apart(writers.idx(Y[:, 0]))),
    "savetxt": (2, apart(saved(np.savetxt, Y))),
    "lines": (1, apart(text([["fat"], *([r[8]] for r in ROWS)]))),
    "report": (
        1,
        apart(text([["Lab report"], ["fat", "note", ""], *([r[8], "ok", ""] for r in ROWS)])),
    ),
    "pandas": (2, apart(text([["", 0, 1], *([n, *r[8:]] for n, r in enumerate(ROWS))]))),
    "commas": (
        1,
        {
            "train": german(VALUES),
            "train_labels": german(text([r[8]] for r in ROWS)),
            "decimal": "comma",
        },
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_format_gives_the_targets(load, tmp_path, name):
    width, data = SOURCES[name]
    loaded = load(**write(tmp_path, data))
    np.testing.assert_array_equal(loaded.x[:, 0], X)
    np.testing.assert_array_equal(loaded.targets, Y[:, :width])


@pytest.mark.parametrize("is_apart", [False, True])
def test_a_window_takes_its_last_target(load, tmp_path, is_apart):
    rows = [[t % 7 / 2, t + 0.5, -t] for t in range(80)]
    if is_apart:
        data = {"train": text([["a", "b"], *([r[0], 1] for r in rows)])}
        data["train_labels"] = saved(np.save, np.array(rows)[:, 1:])
        ends = range(3, 80, 4)
    else:
        for t in 3, 4, 5, 6, 7:
            rows[t][2] = ""
        data = {"train": text([["a", "life", "wear"], *rows]), "label": ["life", "wear"]}
        ends = [2, *range(11, 80, 4)]
    loaded = load(**write(tmp_path, data), window=4)
    np.testing.assert_array_equal(loaded.targets, [[t + 0.5, -t] for t in ends])


def test_a_later_file_of_targets_is_read_by_name(load, tmp_path):
    (tmp_path / "x").write_text(VALUES)
    (tmp_path / "y1").write_text(text(row[8:] for row in BOTH[:31]))
    (tmp_path / "y2").write_text(text([row[9], row[8]] for row in [BOTH[0], *ROWS[30:]]))
    np.testing.assert_array_equal(load("x", train_labels=["y1", "y2"]).targets, Y)


@pytest.mark.parametrize(
    "above",
    [
        [["fat"], ["%"]],
        [["fat"], ["g/L"]],
        [["Lab report"], ["fat"]],
        [["fat", "water"], ["[Brix]", "(drops)"]],
        [["fat", "water"], ["m/s^2", "°C"]],
        [["fat", "water"], ["µg", "score"]],
        [["fat", "water"], ["points", "points"]],
        [["Lab", "report"], ["fat", "water"], ["mg", "mL"]],
    ],
)
@pytest.mark.parametrize("is_apart", [False, True])
def test_units_are_not_the_names_of_targets(load, tmp_path, above, is_apart):
    width = len(above[-1])
    if is_apart:
        data = apart(text([*above, *(row[8 : 8 + width] for row in ROWS)]))
    else:
        heads = [
            [*(NAMES if "fat" in row else ["mV"] * 8), *row] for row in above if "Lab" not in row[0]
        ]
        data = {"train": text([*heads, *(row[: 8 + width] for row in ROWS)])}
        data["label"] = [9, 10][:width]
    loaded = load(**write(tmp_path, data))
    assert loaded.outputs == ["fat", "water"][:width]
    np.testing.assert_array_equal(loaded.targets, Y[:, :width])


def test_an_id_takes_its_last_target(load, tmp_path):
    (tmp_path / "log").write_text(writers.long_table(X[:, None], spell(Y[:, 0])))
    np.testing.assert_array_equal(load("log", id="run").targets, Y[:, :1])


def test_the_task_is_inferred_aloud_and_can_be_overruled(nas):
    def check(labels, **keys):
        return nas("check", nas.config(data=write(nas.folder, npz(labels)) | keys)).stdout

    whole, halves = np.arange(60) % 30, np.arange(60) % 2 / 2
    assert "regression of 1 target (since the label 0.5 has a fraction)" in check(halves)
    assert "2 classes" in check(halves, task="classification")
    assert "30 classes" in check(whole)
    assert "set data.task: regression" in check(whole)
    assert "regression of 1 target," in check(whole, task="regression")
    assert "regression of 2 targets (since" in check(np.c_[whole, -whole])


def test_validation_spans_the_targets(load, tmp_path):
    loaded = load(**write(tmp_path, npz(Y)))
    ranks = np.argsort(np.argsort(Y[:, 0]))
    assert sorted(ranks[loaded.in_valid] // 5) == list(range(12))
    assert len(load("train", valid=0.9).in_valid) == 54


def spoiled(row, column, value):
    rows = [list(r) for r in BOTH]
    rows[row][column] = value
    return {"train": text(rows), "label": ["fat", "water"]}


REFUSALS = {
    "line 4, column 'water': the target is missing": spoiled(3, 9, "NaN"),
    "line 4, column 'fat': 'inf' is infinite": spoiled(3, 8, "inf"),
    "'high' is not a number (data.task is taken to be regression": spoiled(3, 8, "high"),
    "names the column 'water', but the columns are": spoiled(0, 9, "salt"),
    "a case has only one class": spoiled(0, 0, "x") | {"task": "classification"},
    "no column is known to hold the target": {"train": text(ONE), "task": "regression"},
    "index 7: the target is missing": npz(np.where(np.arange(60)[:, None] == 7, np.nan, Y)),
    "too large for float32": npz(Y.astype(float) * 1e40),
    "has the target 2.5, to the 7 digits": npz(2.5 + GAINS * 1e-12),
    "1 target for each case, but the training data has 2": npz(Y)
    | {"test": saved(np.savez, x=-X, y=Y[:, 0])},
    "has a fraction, and is none of the classes": npz(np.arange(60) % 2)
    | {"test": saved(np.savez, x=-X, y=Y[:, 0])},
    "does not count the rows": apart(text([7 * n % 60, r[8]] for n, r in enumerate(ROWS))),
    "more cases than the 59 labels": apart(saved(np.savetxt, Y[1:])),
    "class_weights does not suit regression": npz(Y) | {"class_weights": "balanced"},
}


@pytest.mark.parametrize("words", REFUSALS)
def test_bad_targets(nas, words):
    assert words in nas.refusal("check", nas.config(data=write(nas.folder, REFUSALS[words])))


def run_onnx(run, x):
    session = onnxruntime.InferenceSession(run / "best.onnx")
    return session.run(["prediction"], {"input": x[:, None]})[0], session.get_modelmeta()


def predictions(nas, *arguments):
    header, *rows = csv.reader(nas("predict", *arguments).stdout.splitlines())
    return header, np.array(rows, float)


def test_scores_and_predictions_are_those_of_onnx_runtime(nas):
    rows = [[*row, "abcd"[n % 4]] for n, row in enumerate(ROWS)]
    head = [*BOTH[0], "who"]
    data = {
        "train": text([head, *rows[:44]]),
        "test": text([head, *rows[44:]]).replace("\n", "2\n").replace("who2", "who"),
    }
    data = write(nas.folder, data | {"label": ["fat", "water"], "group": "who", "augment": "none"})
    summary = nas("search", nas.config(data=data, **SHORT), "-o", "run").stdout
    run = nas.folder / "run"
    outputs, metadata = run_onnx(run, X[44:])
    squares = (outputs.astype(float) - Y[44:]) ** 2
    score = result_of(run)["best"]["test"]
    assert json.loads(metadata.custom_metadata_map["targets"]) == ["fat", "water"]
    assert score["rmse"] == pytest.approx(np.sqrt(squares.mean()), rel=1e-3)
    assert score["rmse_by_target"] == pytest.approx(np.sqrt(squares.mean(0)), rel=1e-3)
    assert score["loss"] == pytest.approx(np.mean(squares.mean(0) / Y[44:].var(0)), rel=1e-3)
    assert score["groups"]["b2"]["rmse"] == pytest.approx(np.sqrt(squares[1::4].mean()), rel=1e-3)
    assert all(
        score["rmse_by_target"] < 0.6 * Y[44:].std(0)
    )  # both are learnt, whatever their unit
    assert f"RMSE {score['rmse']:.4g}" in summary
    shown = [target["predicted"] for target in score.pop("examples")]  # for the report alone
    np.testing.assert_allclose(shown, outputs.T, rtol=1e-4)
    assert json.loads(nas("eval", "run", "test").stdout) == score

    (nas.folder / "new").write_text(text(row[:8] for row in ROWS[44:]))
    for name in "test", "new":
        header, values = predictions(nas, "run", name)
        assert header == ["prediction", "prediction_water"]
        np.testing.assert_allclose(values, outputs, rtol=1e-4)
    assert "names the column 'fat'" in nas.refusal("eval", "run", "new")

    nas("search", "run/config.yaml", "-o", "again")
    assert model_of(nas.folder / "again") == model_of(run)


@pytest.mark.parametrize("label", ["last", 9])
def test_new_cases_may_lack_a_target_without_a_name(nas, label):
    data = write(nas.folder, {"train": text(ONE), "label": label, "augment": "none"})
    run = nas.search(data=data, **SHORT | {"retrain": {"graphs": 1, "epochs": 1}})
    (nas.folder / "new").write_text(VALUES)
    for name in "train", "new":
        header, values = predictions(nas, "run", name)
        assert header == ["prediction"]
        np.testing.assert_allclose(values, run_onnx(run, X)[0], rtol=1e-5)


def test_far_and_constant_targets(nas):
    y = np.c_[1e7 + 40 * GAINS, np.full(60, 2.5), 1e30 * GAINS]
    data = write(nas.folder, npz(y)) | {"augment": "none"}
    messages = nas("search", nas.config(data=data, **SHORT), "-o", "run").stderr
    assert "'1' varies by" in messages
    assert "'2' is 2.5 in every case" in messages
    values = predictions(nas, "run", "train")[1]
    assert all(values[:, 1] == 2.5)
    assert all(np.sqrt(((values - y) ** 2).mean(0))[::2] < 0.6 * y.std(0)[::2])


def test_a_changed_target_is_changed_data(nas):
    data = write(nas.folder, npz(Y)) | {"augment": "none"}
    run = nas.search(data=data, **SHORT | {"retrain": {"graphs": 1, "epochs": 1}})
    (run / "best.onnx").unlink()
    write(nas.folder, npz(Y * [1, 2]))
    assert "the data has changed" in nas.refusal("resume", "run")


def test_a_card_follows_the_cpu(nas, emulated_card):
    small = {
        "data": {
            "synthetic": {"shape": [1, 12], "cases": 20},
            "task": "regression",
            "augment": "none",
        },
        "space": {"depth": 1},
        "search": {"graphs": 1, "epochs": 1, "batch_size": 4, "plain": False},
        "retrain": {"epochs": 2, "final_fit": False},
        "tf32": False,
    }
    cpu, gpu = (result_of(nas.search(d, f"--device={d}", **small)) for d in ("cpu", "cuda"))
    for part in "valid", "test":
        for key in "loss", "rmse":
            assert gpu["best"][part][key] == pytest.approx(cpu["best"][part][key], rel=0.02)


def test_predictions_of_noise_are_damped(nas):
    """The validation cases are the opposite of the training ones, so all learning is noise."""
    y = Y[:, 0]
    np.savez(nas.folder / "d.npz", x_train=X, y_train=y, x_valid=X[:9], y_valid=1160 - y[:9])
    spreads = []
    for final_fit in False, True:
        retrain = SHORT["retrain"] | {"ensemble": 1, "final_fit": final_fit}
        data = {"train": "d.npz", "augment": "none"}
        sections = {"data": data, "space": {"preset": "plain"}, "retrain": retrain}
        run = nas.search(str(final_fit), **SHORT | sections)
        (outputs,) = onnxruntime.InferenceSession(run / "best.onnx").run(
            None, {"input": X[:, None]}
        )
        spreads.append(outputs.std() / y.std())
        if not final_fit:
            slope = np.polyfit(outputs[:9, 0], 1160 - y[:9], 1)[0]
            assert result_of(run)["best"]["valid"]["slope"] == pytest.approx(slope, abs=1e-3)
    assert spreads[0] > 0.5
    assert 0.02 < spreads[1] < 0.12
