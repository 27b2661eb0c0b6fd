"""Intervals, classes, thresholds, recordings and warnings, against NumPy and ONNX Runtime."""

import csv
import io
import json
import re

import numpy as np
import onnxruntime
import pytest
from helpers import result_of, waves

PLAIN = {
    "space": {"preset": "plain"},
    "retrain": {"graphs": 1, "epochs": 4, "final_fit": False},
    "search": {"batch_size": 16},
}
STUDENT = {4: 2.776, 7: 2.365}  # the 97.5% quantile, by degrees of freedom


def train(nas, arrays, *options, **data):
    """Returns the run and its summary."""
    np.savez(nas.folder / "data.npz", **arrays)
    config = nas.config(data={"train": "data.npz", "augment": "none", **data}, **PLAIN)
    return nas.folder / "run", nas("search", config, "-o", "run", *options).stdout


def noisy(count, seed):
    """One label in four is drawn at random."""
    x, y = waves(count, (1, 20), seed=seed)
    rng = np.random.default_rng(seed)
    return x, np.where(rng.random(count) < 0.25, rng.integers(3, size=count), y)


def parts(training, test):
    return dict(zip(("x_train", "y_train", "x_test", "y_test"), (*training, *test), strict=True))


def predict(run, x):
    return onnxruntime.InferenceSession(run / "best.onnx").run(None, {"input": x})[0]


def wilson(share, count):
    """The two p for which (share - p)² = z²·p(1 - p) / count."""
    pull = 1.96**2 / count
    return sorted(np.roots([1 + pull, -2 * share - pull, share**2]))


def jackknife_variance(measure, groups):
    values = [measure(groups != group) for group in np.unique(groups)]
    return np.var(values) * (len(values) - 1)


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_a_score_has_its_interval_its_classes_and_their_curves(nas):
    x, y = noisy(200, 1)
    run, summary = train(nas, parts(noisy(150, 0), (x, y)))
    best, p = result_of(run)["best"], predict(run, x)
    score, chosen = best["test"], p.argmax(1)
    assert score == json.loads(nas("eval", run, "data.npz").stdout)
    assert score["interval"]["over"] == "cases"
    assert score["interval"]["accuracy"] == pytest.approx(wilson(np.mean(chosen == y), 200))
    assert best["expected"]["accuracy"] == pytest.approx(wilson(best["valid"]["accuracy"], 30 / 2))
    shares = np.bincount(y) / 200
    assert score["trivial"]["accuracy"] == pytest.approx(shares.max())
    assert score["trivial"]["balanced_accuracy"] == pytest.approx(1 / 3)
    assert score["trivial"]["loss"] == pytest.approx(-shares @ np.log(shares))
    for k in range(3):
        entry = score["by_class"][str(k)]
        assert entry["recall"] == pytest.approx(np.mean(chosen[y == k] == k))
        assert entry["precision"] == pytest.approx(np.mean(y[chosen == k] == k))
        for level, recall, precision in zip(*entry["curve"].values(), strict=True):
            found = p[:, k] >= level
            assert recall == pytest.approx(np.mean(found[y == k]))
            assert precision == (pytest.approx(np.mean(y[found] == k)) if found.any() else None)
        assert re.search(rf"{entry['recall']:.1%} +{entry['precision']:.1%} +\d+  {k}\n", summary)
    low, high = score["interval"]["accuracy"]
    assert f"95% interval {low:.2%} to {high:.2%}; the trivial model scores" in summary
    assert result_of(run)["warnings"] == []
    assert "Warning:" not in summary


def test_an_interval_over_groups_follows_their_differences(nas):
    """Two of the eight people have half of their labels wrong."""
    x, y = waves(240, (1, 20), seed=1)
    people = np.arange(240) // 30
    y[:60:2] = (y[:60:2] + 1) % 3
    arrays = parts(waves(150, (1, 20)), (x, y))
    arrays |= {"who_train": np.arange(150) // 15 + 10, "who_test": people}
    run, summary = train(nas, arrays, group="who_train", folds=1)
    score, right = result_of(run)["best"]["test"], predict(run, x).argmax(1) == y
    share = right.mean()
    count = share * (1 - share) / jackknife_variance(lambda kept: right[kept].mean(), people)
    assert count < 100
    expected = wilson(share, count * (1.96 / STUDENT[7]) ** 2)
    assert score["interval"]["accuracy"] == pytest.approx(expected, abs=1e-3)
    assert "over 8 groups" in summary
    worst = min(score["groups"], key=lambda name: score["groups"][name]["accuracy"])
    assert f"Worst group</th><td class='words'>{worst}," in (run / "report.html").read_text()


def test_an_error_has_an_interval_and_the_mean_as_its_trivial_model(nas):
    x, y = waves(250, (1, 20))
    people = np.arange(250) // 20
    y = (5000 + y + 0.1 * people + np.random.default_rng(0).normal(size=250) / 4).astype(np.float32)
    arrays = parts((x[100:], y[100:]), (x[:100], y[:100]))
    arrays |= {"who_train": people[100:], "who_test": people[:100]}
    run, _ = train(nas, arrays, group="who_train", folds=1)
    score, truth = result_of(run)["best"]["test"], y[:100].astype(float)
    squares = (predict(run, x[:100])[:, 0] - truth) ** 2
    measures = {
        "rmse": lambda kept: np.sqrt(squares[kept].mean()),
        "loss": lambda kept: squares[kept].mean() / truth[kept].var(),
    }
    for name, measure in measures.items():
        value = measure(slice(None))
        factor = np.exp(STUDENT[4] * np.sqrt(jackknife_variance(measure, people[:100])) / value)
        assert score["interval"][name] == pytest.approx([value / factor, value * factor], rel=0.01)
    assert score["trivial"]["rmse"] == pytest.approx(truth.std())
    assert "regression" in nas.refusal("predict", run, "data.npz", "--threshold", "1=0.5")


def test_thresholds_decide_in_predict_and_eval_alike(nas):
    x, y = noisy(200, 1)
    run, _ = train(nas, parts(noisy(150, 0), (x, y)))
    p = predict(run, x)
    low, high = np.quantile(p[:, 0], [0.3, 0.9]).round(5) + 1e-6
    others = 1 + p[:, 1:].argmax(1)
    rules = {
        (f"0={low}",): np.where(p[:, 0] >= low, 0, others),
        (f"0.0={high}",): np.where(p[:, 0] >= high, 0, others),
        ("0=0.2", "1=0.4", "2=0.1"): (p / [0.2, 0.4, 0.1]).argmax(1),
    }
    for thresholds, expected in rules.items():
        options = [f"--threshold={threshold}" for threshold in thresholds]
        rows = rows_of(nas("predict", run, "data.npz", *options))
        assert [int(row["prediction"]) for row in rows] == expected.tolist() != p.argmax(1).tolist()
        score = json.loads(nas("eval", run, "data.npz", *options).stdout)
        assert score["correct"] == np.sum(expected == y)
    assert "its classes are 0, 1, 2" in nas.refusal("eval", run, "data.npz", "--threshold=9=0.5")
    for bad in ("0", "0=0", "0=30", "0=30%", "0=nan", "0="):
        assert "as in 0=0.3" in nas.refusal("predict", run, "data.npz", "--threshold", bad)


def write_log(path, labels, seed):
    """A recording of 60 rows for each entry, which gives the labels of its two halves."""
    rng = np.random.default_rng(seed)
    lines = ["take,x,label"]
    for take, halves in enumerate(labels):
        lines += [f"t{take},{k + 2 * rng.normal():.3f},{k}" for k in np.repeat(halves, 30)]
    path.write_text("\n".join(lines) + "\n")


def test_each_recording_gets_one_verdict(nas):
    write_log(nas.folder / "train.csv", [(k % 2, k % 2) for k in range(20)], 0)
    write_log(nas.folder / "test.csv", [(k % 2, k % 2) for k in range(12)] + [(0, 1)], 1)
    data = {"train": "train.csv", "test": "test.csv", "window": 10, "id": "take", "augment": "none"}
    summary = nas("search", nas.config(data=data, **PLAIN), "-o", "run").stdout
    windows = rows_of(nas("predict", "run", "test.csv"))
    recordings = rows_of(nas("predict", "run", "test.csv", "--per-recording"))
    means = np.array([float(row["p_1"]) for row in windows]).reshape(13, 6).mean(1)
    assert [float(row["p_1"]) for row in recordings] == pytest.approx(means, abs=1e-6)
    assert [(row["id"], row["row"]) for row in recordings] == [
        (f"t{take}", str(1 + 60 * take)) for take in range(13)
    ]
    score = result_of(nas.folder / "run")["best"]["test"]
    assert score == json.loads(nas("eval", "run", "test.csv").stdout)
    assert score["interval"]["over"] == "stretches"
    right = np.sum((means[:12] > 0.5) == np.arange(12) % 2)
    assert [score["recordings"][key] for key in ("correct", "cases", "mixed")] == [right, 12, 1]
    assert f"Recordings: accuracy {right / 12:.2%}, with one verdict for each of 12" in summary


def test_a_smaller_stride_does_not_narrow_the_interval(nas):
    rows = [f"{5 * k + i % 3},{k}" for k in (0, 1) for i in range(2000)]
    (nas.folder / "log.csv").write_text("\n".join(["x,label", *rows]) + "\n")
    nas.search(data={"train": "log.csv", "window": 20, "augment": "none"}, **PLAIN)
    (nas.folder / "new.csv").write_text("\n".join(["x,label", *rows[:2000]]) + "\n")
    for stride in (20, 2):
        score = json.loads(nas("eval", "run", "new.csv", f"--set=data.stride={stride}").stdout)
        assert score["interval"]["accuracy"] == pytest.approx(wilson(1, 100), abs=0.006)


def test_a_mistyped_label_is_no_rare_class(nas):
    x, y = rare(1600, 0)
    y = np.where(np.arange(1600) == 5, "Fine", np.where(np.arange(1600) % 2, "fine", "bad"))
    run, _ = train(nas, {"x": x, "y": y}, "--set=retrain.epochs=0.1")
    assert result_of(run)["best"]["metric"] == "accuracy"


def test_the_stresses_are_those_described(nas):
    x, y = waves(90, (2, 20), seed=1)
    arrays = parts(waves(90, (2, 20)), (x, y))
    run, summary = train(nas, arrays | {"x_valid": x[:9], "y_valid": y[:9]})
    mean, deviation = (f(arrays["x_train"], axis=(0, 2), keepdims=True) for f in (np.mean, np.std))

    def at_speed(speed):
        """A Catmull-Rom spline is a convolution with Keys's cubic kernel."""
        taps = np.arange(-3, 23)
        d = np.abs(9.5 + speed * (np.arange(20) - 9.5) - taps[:, None])
        near, far = 1.5 * d**3 - 2.5 * d**2 + 1, -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2
        return x[..., taps.clip(0, 19)] @ np.select([d < 1, d < 2], [near, far])

    changes = {
        "unchanged": [x],
        "gain": [mean + gain * (x - mean) for gain in (1.2, 1 / 1.2)],
        "offset": [x + deviation / 2, x - deviation / 2],
        "speed": [at_speed(1.05), at_speed(1 / 1.05)],
    }
    for name, versions in changes.items():
        p = [predict(run, version.astype(np.float32))[range(90), y] for version in versions]
        score = result_of(run)["best"]["stress"][name]
        assert score["loss"] == pytest.approx(-np.log(p).mean(), rel=1e-3), name
    assert "with an offset of half a deviation" in summary


def test_a_model_that_has_learned_nothing_is_called_so(nas):
    x, _ = waves(300, (1, 20))
    run, summary = train(nas, {"x": x, "y": np.random.default_rng(0).integers(3, size=300)})
    warning = result_of(run)["warnings"][0]
    assert "better than always answering the commonest class" in warning
    assert f"Warning:    {warning}" in summary
    page = (run / "report.html").read_text()
    assert page.index("good enough to ship") < page.index("commonest") < page.index("<h2>Networks")
    assert "Not before you have dealt with" in page


def test_a_test_score_far_below_the_expected_is_pointed_out(nas):
    x, y = waves(300, (1, 20), seed=1)
    y[::2] = (y[::2] + 1) % 3
    _, summary = train(nas, parts(waves(600, (1, 20)), (x, y)))
    assert "worse than validation led one to expect" in summary


def rare(count, seed):
    """One case in 80 has a raised level, and a name that is also markup."""
    x = np.random.default_rng(seed).normal(size=(count, 1, 8)).astype(np.float32)
    x[::80] += 0.8
    return x, np.where(np.arange(count) % 80, "fine", "<b>ad")


def test_a_rare_class_is_found_by_default_and_its_loss_is_said(nas):
    arrays = parts(rare(2400, 0), rare(2400, 1))
    run, summary = train(nas, arrays, "--set=retrain.epochs=0.3")
    best = result_of(run)["best"]
    assert best["metric"] == "balanced_accuracy"
    assert best["test"]["by_class"]["<b>ad"]["recall"] > 0.5
    assert "the metric that ranked the graphs" in summary

    run.rename(nas.folder / "balanced")
    run, summary = train(nas, arrays, "--set=retrain.epochs=0.3", class_weights="none")
    assert "never finds the class '<b>ad', in 30 test cases; set data.class_weights" in summary
    assert "<b>ad" not in (run / "report.html").read_text()
