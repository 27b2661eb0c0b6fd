"""Data that would quietly ruin a run is mended, or named in a warning. Sound data is left alone."""

import json

import numpy as np
import pytest
from helpers import result_of, waves
from writers import spell, text

RNG = np.random.default_rng


def save(nas, name="a.npz", **arrays):
    np.savez(nas.folder / name, **arrays)
    return name


def warnings_for(nas, train, **keys):
    return nas("check", nas.config(data={"train": train, **keys})).stderr


def levels(count, seed=0):
    """Noise on a level, which is the target."""
    rng = RNG(seed)
    targets = rng.normal(size=count)
    return (targets[:, None] + 0.1 * rng.normal(size=(count, 16))).astype("f4"), 20 + targets


@pytest.mark.parametrize("wild", [4294967295, -9999, 65535, -999, -32768, 9.96921e36, 123456, -1e6])
def test_a_wild_value_is_named_and_filled_like_a_gap(nas, load, wild):
    x, y = waves(60, (2, 20))
    x = x.astype("f8")
    x[7, 1, 4] = wild
    said = warnings_for(nas, save(nas, x=x, y=y))
    assert f"the value {wild} (".replace("0.0 ", "0 ") in said
    assert "a.npz, case 8, channel 2, position 5)" in said
    x[7, 1, 4] = np.nan
    np.testing.assert_array_equal(load("a.npz").x, load(save(nas, "gap.npz", x=x, y=y)).x)


@pytest.mark.parametrize(("wild", "share"), [(-9999, 0.02), (65535, 0.3), (-1e6, 0.02)])
def test_placeholders_may_be_common(nas, load, wild, share):
    x, y = waves(60, (2, 20))
    chosen = RNG(0).random(x.shape) < share
    loaded = load(save(nas, x=np.where(chosen, wild, x), y=y))
    assert f"{chosen.sum()} wild values filled" in loaded.notes
    gaps = load(save(nas, "gaps.npz", x=np.where(chosen, np.nan, x), y=y))
    np.testing.assert_array_equal(loaded.x, gaps.x)


def test_wild_values_of_several_sizes_beside_a_gap(nas, load):
    x, y = waves(60)
    x[3, 5:7], x[9, 0], x[11, -1] = [4e9, np.nan], -9999, 1e30
    said = warnings_for(nas, save(nas, x=x, y=y))
    assert all(f"case {n}," in said for n in [4, 10, 12])
    assert np.abs(load("a.npz").x).max() < 100


def test_one_wild_value_does_not_cost_accuracy(nas):
    x, y = waves(150)
    x[5, 7] = 4294967295
    train = save(nas, x_train=x[:90], y_train=y[:90], x_test=x[90:], y_test=y[90:])
    run = nas.search(data={"train": train, "augment": "none"}, retrain={"graphs": 1, "epochs": 20})
    assert result_of(run)["best"]["test"]["accuracy"] > 0.9


def test_wild_values_in_the_other_parts(nas):
    """Validation cases are mended, and test cases are scored as they are."""
    arrays = {}
    for seed, part in enumerate(["train", "valid", "test"]):
        arrays[f"x_{part}"], arrays[f"y_{part}"] = levels(40, seed)
    arrays["x_valid"][2, 3], arrays["y_valid"][4] = 65535, -9999
    arrays["x_test"][5, 6], arrays["y_test"][7] = 32767, -999
    done = nas("check", save(nas, **arrays))
    lines = done.stderr.replace(f"{nas.folder}/", "").splitlines()
    assert [line.split(" lies ")[0] for line in lines] == [
        "nas: the target -9999 (a.npz, case 5)",
        "nas: the value 65535 (a.npz, case 3, channel 1, position 4)",
        "nas: in data.test, the value 32767 (a.npz, case 6, channel 1, position 7)",
        "nas: in data.test, the target -999 (a.npz, case 8)",
    ]
    assert "Cases: 40 to train, 39 to validate, 40 to test" in done.stdout


@pytest.mark.parametrize("wild", [-9999, 4294967295, 2000])
def test_the_case_of_a_wild_target_is_left_out(nas, load, wild):
    x, y = levels(60)
    y[7] = wild
    said = warnings_for(nas, save(nas, x=x, y=y))
    assert f"the target {wild} (" in said
    assert "a.npz, case 8)" in said
    loaded = load("a.npz")
    np.testing.assert_array_equal(loaded.x[:, 0], np.delete(x, 7, 0))
    np.testing.assert_array_equal(loaded.targets[:, 0], np.delete(y, 7).astype("f4"))


def log(step=0.02, gain=1, rows=600):
    values = gain * RNG(0).normal(size=(rows, 2)).round(3)
    steps = ([round(n * step, 5), *values[n], "ab"[n // 50 % 2]] for n in range(rows))
    return [["time", "ax", "ay", "label"], *steps]


def test_a_wild_row_of_a_log_is_named_once(nas):
    rows = log()
    rows[133][2] = 77777
    (nas.folder / "a.csv").write_text(text(rows))
    said = warnings_for(nas, "a.csv", window=20, stride=10)
    assert "the value 77777 (" in said
    assert said.count("a.csv, row 133, channel 'ay'") == 1


def spikes(rng, share):
    x = 0.01 * rng.normal(size=(300, 64))
    chosen = np.flatnonzero(rng.random(300) < share)
    x[chosen, rng.integers(64, size=len(chosen))] += rng.uniform(500, 1000, len(chosen))
    return x


def spikes_of_a_rare_class(rng, height, cases=4):
    x = rng.normal(size=(300, 64))
    x[:4, 9] = height
    return x, np.r_[[2] * cases, np.arange(300 - cases) % 2]


SOUND = {
    "spikes in every case": lambda rng: spikes(rng, 1),
    "spikes in some cases": lambda rng: spikes(rng, 0.1),
    "sparse counts": lambda rng: rng.poisson(0.002, (300, 64)),
    "sparse at full scale": lambda rng: 65535 * (rng.random((300, 64)) < 0.01),
    "lognormal": lambda rng: rng.lognormal(0, 2.5, (300, 64)),
    "student": lambda rng: rng.standard_t(2, (300, 64)),
    "clipped": lambda rng: (12000 * rng.normal(size=(300, 64))).clip(-32768, 32767),
    "a rare class of spikes": lambda rng: spikes_of_a_rare_class(rng, 5000),
    "a rare class that saturates": lambda rng: spikes_of_a_rare_class(rng, 32767),
    "spikes in a part of one class": lambda rng: spikes_of_a_rare_class(rng, 5000, 10),
    "a constant channel": lambda rng: rng.normal(size=(300, 2, 64)) * [[1], [0]] + 518.67,
    "an offset that float32 bears": lambda rng: 101325 + 5 * rng.normal(size=(300, 64)),
    "lognormal targets": lambda rng: (rng.normal(size=(300, 8)), rng.lognormal(0, 2, 300)),
}


@pytest.mark.parametrize("kind", SOUND)
def test_sound_data_is_neither_changed_nor_warned_of(nas, load, kind):
    for seed in range(3):
        data = SOUND[kind](RNG(seed))
        x, y = data if isinstance(data, tuple) else (data, np.arange(300) % 3)
        assert warnings_for(nas, save(nas, x=x, y=y), test=0.2) == ""
        np.testing.assert_array_equal(load("a.npz").x.ravel(), x.astype("f4").ravel())


def test_a_spike_is_not_wild_for_being_rare_among_the_validation_cases(nas):
    x, y = spikes(RNG(0), 0.1), np.arange(300) % 3
    valid = spikes(RNG(1), 0)[:30]
    valid[3, 4] = 1100
    assert warnings_for(nas, save(nas, x_train=x, y_train=y, x_val=valid, y_val=y[:30])) == ""


@pytest.mark.parametrize("form", ["float64", "int64", "text", "log"])
@pytest.mark.parametrize(("offset", "gain"), [(1.7e9, 1), (1.7e9 + 64, 5), (1.7e18, 1e3)])
def test_values_that_float32_flattens(nas, form, offset, gain):
    x, y = waves(60)
    x, keys = offset + gain * (x.astype("f8") - 40), {}
    if form in ("float64", "int64"):
        train = save(nas, x=x.astype(form), y=y)
    else:
        train, rows = "a.csv", [["abc"[k], *spell(row)] for row, k in zip(x, y, strict=True)]
        if form == "log":
            keys = {"window": 20}
            steps = ([row[0], n, value] for row in rows for n, value in enumerate(row[1:]))
            rows = [["label", "phase", "count"], *steps]
        (nas.folder / train).write_text(text(rows))
    said = warnings_for(nas, train, **keys)
    assert ("channel 'count' of" if form == "log" else "channel 1 of") in said
    assert "float32, so subtract an offset" in said


@pytest.mark.parametrize(("between", "within"), [(0, 1e-8), (0, 1e-6), (0.1, 1e-6)])
def test_coordinates_that_float32_flattens(nas, between, within):
    x, y = waves(60, (2, 20))
    x = x.astype("f8")
    x[:, 1] = 48.1371541 + between * RNG(0).normal(size=(60, 1)) + within * (x[:, 1] - 40)
    said = warnings_for(nas, save(nas, x=x, y=y))
    assert "channel 2 of data.train" in said
    assert "steps of 3.81e-06" in said
    assert "channel 1" not in said


@pytest.mark.parametrize("case", [np.full(20, 5.0), np.zeros(20), np.arange(20.0)])
def test_constant_data(nas, case):
    said = warnings_for(nas, save(nas, x=np.tile(case, (30, 1)), y=np.arange(30) % 3))
    assert f"every case to train on has the same values, such as {case[0]:g}," in said


def test_constant_targets_are_refused_even_with_a_sentinel_among_them(nas):
    y = np.full(40, 2.5)
    y[3] = -9999
    said = nas.refusal("check", save(nas, x=levels(40)[0], y=y))
    assert "every case to train on has the target 2.5" in said


@pytest.mark.parametrize(
    ("name", "is_total"), [("Total", True), ("Grand total:", True), ("MEAN", True), ("Sumi", False)]
)
def test_a_row_of_totals_in_regression(nas, name, is_total):
    """Its values are the means, so only its name gives it away."""
    x, y = levels(30)
    rows = [[f"s{n}", *x[n], y[n]] for n in range(30)] + [[name, *x.mean(0), y.mean()]]
    header = ["id", *(f"x{i}" for i in range(16)), "target"]
    (nas.folder / "a.csv").write_text(text([header, *rows]))
    assert (f"a.csv, line 32, is named '{name}'" in warnings_for(nas, "a.csv")) == is_total


@pytest.mark.parametrize("command", ["predict", "eval"])
def test_new_logs_unlike_the_training_data(nas, command):
    def said(rows):
        (nas.folder / "new.csv").write_text(text(rows))
        return nas(command, "run", "a.csv", "new.csv", "--quiet").stderr

    (nas.folder / "a.csv").write_text(text(log()))
    nas.search(data={"train": "a.csv", "window": 20, "augment": "none"})
    assert said(log(step=0.0203, gain=1.3)) == ""
    assert said([row[1:] for row in log()]) == ""
    for step in 0.01, 0.0167, 0.04:
        assert "new.csv has another sample rate" in (message := said(log(step)))
        assert f"advances by {step} a row, not by 0.02;" in message
    assert "of channel 'ax' lie well outside the training range" in said(log(gain=9.81, rows=1200))
    rows = log()
    rows[45][2] = -9999
    assert "the value -9999 (new.csv, row 45, channel 'ay') lies far outside" in said(rows)


def test_eval_names_a_wild_target_and_scores_it(nas):
    x, y = levels(60)
    nas.search(data={"train": save(nas, x=x, y=y), "augment": "none"})
    y[9] = -9999
    done = nas("eval", "run", save(nas, "new.npz", x=x, y=y))
    assert "the target -9999 (new.npz, case 10) lies far outside" in done.stderr
    assert json.loads(done.stdout)["rmse"] > 1000
