"""nas tune: a run that goes on from another's weights, and leaves that one alone."""

import json
import shutil
import signal

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile
import yaml
from conftest import ROOT
from exports import networks_of, predictions
from helpers import files_in, metrics_of, model_of, outputs_of, result_of, table, waves
from PIL import Image
from test_int8 import INT8, check_everywhere
from test_views import check_every_form

STILL = ("--set", "retrain.weights.lr=0", "--set", "retrain.epochs=1")
BRIEF = ("--set", "retrain.epochs=2")
NAMES = np.array(["m", "n", "o", "a"])  # the last one is new, and would sort first


def cases(count, seed, classes=(0, 1, 2), gain=1.0):
    x, y = waves(count, (2, 24), classes=4, seed=seed)
    kept = np.isin(y, classes)
    return np.float32(40 + gain * (x[kept] - 40)), NAMES[y[kept]]


def save(nas, name, x, y):
    np.savez(nas.folder / name, x=x, y=y)
    return name


def search(nas, train=None, data=None, **sections):
    data = {"train": train or save(nas, "old.npz", *cases(160, 0)), "augment": "none"} | (
        data or {}
    )
    usual = {"search": {"graphs": 1, "epochs": 1}, "retrain": {"epochs": 8, "ensemble": 2}}
    return nas.search("old", "--threads=1", data=data, **usual | sections)


def tune(nas, *arguments, original="old", output="run"):
    done = nas("tune", original, *arguments, "-o", output, "--threads=1")
    return result_of(nas.folder / output)["best"]["tuning"], done.stdout


def run_onnx(run, x):
    model = onnxruntime.InferenceSession(run / "best.onnx")
    return model.run(None, {"input": x})[0]


def accuracy(run, x, y):
    classes = np.array(json.loads((run / "best.json").read_text())["classes"])
    return np.mean(classes[run_onnx(run, x).argmax(1)] == y)


def test_it_adapts_and_scores_both_models_on_the_same_cases(nas):
    old = search(nas)
    before = files_in(old)
    test = cases(120, 2, gain=-1)
    new = save(nas, "new.npz", *cases(60, 1, gain=-1))
    tuning, summary = tune(nas, new, "--set", f"data.test={save(nas, 'test.npz', *test)}")
    run = nas.folder / "run"
    assert tuning["part"] == "test"
    assert tuning["before"]["accuracy"] == pytest.approx(accuracy(old, *test))
    assert tuning["after"]["accuracy"] == pytest.approx(accuracy(run, *test))
    assert tuning["after"]["accuracy"] > max(0.9, tuning["before"]["accuracy"] + 0.1)
    line = "accuracy {:.2%} before and {:.2%} after, on the same 90 test cases".format(
        tuning["before"]["accuracy"], tuning["after"]["accuracy"]
    )
    assert line in summary
    assert line in (run / "report.html").read_text()
    assert files_in(old) == before
    assert {line["phase"] for line in metrics_of(run)} == {"retrain", "final"}
    check_every_form(nas, test[0][:8])

    nas("search", "run/config.yaml", "-o", "again")
    assert model_of(nas.folder / "again") == model_of(run)


def test_a_loss_gets_a_warning(nas):
    search(nas)
    x, y = cases(60, 1)
    test = f"data.test={save(nas, 'test.npz', *cases(60, 2))}"
    _, summary = tune(nas, save(nas, "wrong.npz", x, np.roll(y, 1)), "--set", test)
    assert "tuning has made the accuracy worse" in summary
    _, summary = tune(nas, save(nas, "right.npz", x, y), "--set", test, output="right")
    assert "worse" not in summary


def test_without_learning_the_old_outputs_stay(nas):
    old = search(nas)
    x, y = cases(60, 1, (0, 1, 2, 3), gain=3)
    tuning, _ = tune(nas, save(nas, "new.npz", x, y), *STILL)
    assert tuning["new_classes"] == ["a"]
    assert json.loads((nas.folder / "run/best.json").read_text())["classes"] == [*"mnoa"]

    tune(nas, "new.npz", "--graph=0", *STILL, output="one")
    nas("export", "old", "--graph=0", "-o", "zero.onnx")
    shares = predictions(nas, "one", x)[:, :3]
    expected = predictions(nas, "zero.onnx", x)
    np.testing.assert_allclose(shares / shares.sum(1, keepdims=True), expected, atol=1e-4)

    tuning, _ = tune(nas, save(nas, "known.npz", x[y != "a"], y[y != "a"]), *STILL, output="same")
    np.testing.assert_allclose(run_onnx(nas.folder / "same", x), run_onnx(old, x), atol=1e-5)
    assert tuning["part"] == "valid"
    assert tuning["before"]["loss"] == pytest.approx(tuning["after"]["loss"], rel=1e-4)


def test_a_new_class_alone_is_learned_beside_the_old_ones(nas):
    search(nas)
    tuning, _ = tune(nas, save(nas, "new.npz", *cases(120, 1, [3])))
    assert tuning["before"]["accuracy"] == 0
    assert tuning["rehearsed"] == 96
    x, y = cases(200, 2, range(4))
    assert accuracy(nas.folder / "run", x, y) > 0.95

    # The tuned run has its own copy of the rehearsed cases, and passes them on.
    (nas.folder / "old.npz").unlink()
    assert "add some cases" in nas.refusal("tune", "old", "new.npz")
    tune(nas, save(nas, "next.npz", *cases(80, 3, [0])), original="run", output="next")
    assert accuracy(nas.folder / "next", x, y) > 0.95


def test_ridge_graphs_are_solved_again_unless_they_would_forget(nas):
    ridge = {"graphs": 1, "epochs": 1, "ridge": True}
    search(nas, search=ridge, retrain={"epochs": 1, "ensemble": 2, "graphs": 1})
    tune(nas, save(nas, "new.npz", *cases(60, 1, range(4))), *BRIEF)
    assert sorted(network["head"] == "ridge" for network in networks_of(nas)) == [False, True]
    assert accuracy(nas.folder / "run", *cases(80, 2, range(4))) > 0.9

    (nas.folder / "old.npz").unlink()
    shutil.rmtree(nas.folder / "run")
    _, summary = tune(nas, save(nas, "new.npz", *cases(60, 1, [0, 1])), *BRIEF)
    assert "no case of 'o'" in summary
    assert [network["head"] == "ridge" for network in networks_of(nas)] == [False]


def test_regression_starts_from_the_same_outputs(nas):
    rng = np.random.default_rng(0)
    x = np.float32(rng.normal(size=(300, 1, 16)) + 2 * rng.normal(size=(300, 1, 1)))
    y = np.c_[100 + 5 * x.mean((1, 2)), rng.normal(size=300)]
    old = search(nas, save(nas, "old.npz", x[:150], y[:150]))
    new = save(nas, "new.npz", x[150:], y[150:] + np.array([12, 0]))
    tune(nas, new, *STILL, "--set", "retrain.final_fit=false", output="same")
    np.testing.assert_allclose(run_onnx(nas.folder / "same", x), run_onnx(old, x), atol=1e-3)
    tuning, _ = tune(nas, new)
    assert tuning["after"]["rmse"] < tuning["before"]["rmse"] / 3
    assert np.mean(run_onnx(nas.folder / "run", x)[:, 0] - y[:, 0]) == pytest.approx(12, abs=1)


@pytest.mark.parametrize("data", [(), ("copy.npz",)])
def test_its_own_data_keeps_the_test_cases_out(nas, data):
    x, y = cases(160, 0, gain=0.3)
    y = np.random.default_rng(0).permutation(y)  # only a leak could get these right
    old = search(
        nas,
        save(nas, "old.npz", x, y),
        {"test": 0.3, "seed": 7},
        budget={"params": "90k"},
        retrain={"epochs": 2},
    )
    if data:
        (nas.folder / "old.npz").rename(nas.folder / "copy.npz")
    tuning, summary = tune(nas, *data, *BRIEF)
    test = result_of(old)["best"]["test"]
    assert tuning["before"] == {key: test[key] for key in tuning["before"]}
    studies = [
        json.loads((run / "checkpoints/study.json").read_text())
        for run in (old, nas.folder / "run")
    ]
    assert studies[0]["data_hash"] == studies[1]["data_hash"]
    assert "too high" not in summary
    assert result_of(nas.folder / "run")["best"]["budget"] == {"params": 90000}

    _, summary = tune(nas, *data, *BRIEF, "--set", "data.seed=8", output="other")
    assert "the original run has trained on" in summary


def test_a_folder_that_has_grown_gets_a_warning(nas):
    (nas.folder / "data").mkdir()
    (nas.folder / "data/1.tsv").write_text(table(*waves(60)))
    search(nas, "data")
    (nas.folder / "data/2.tsv").write_text(table(*waves(60, seed=1)))
    assert "may have trained on" in tune(nas, "data", *BRIEF)[1]
    assert "name the data" in nas.refusal("tune", "old")


@pytest.mark.parametrize("match", ["network-2.npz", "study.json", "retrain-2.npz", "best.onnx"])
@pytest.mark.parametrize("data", [(), ("new.npz",)])
def test_it_resumes_without_the_original(nas, faults, match, data):
    old = search(nas, retrain={"epochs": 1, "ensemble": 2})
    save(nas, "new.npz", *cases(60, 1, [0, 3]))
    options = (*data, *BRIEF, "--set", "checkpoint.every=0s")
    tune(nas, *options, output="whole")
    command = ("tune", "old", *options, "-o", "run", "--threads=1")
    assert nas.attempt(*command, variables=faults("kill", 2, match))[0] == -signal.SIGKILL
    if match.startswith("network"):
        assert "nothing to resume" in nas.refusal("resume", "run")
        nas(*command)
    shutil.rmtree(old)
    if data:
        (nas.folder / "old.npz").unlink()
    moved = (nas.folder / "run").rename(nas.folder / "moved")
    nas("resume", "moved")
    assert outputs_of(moved) == outputs_of(nas.folder / "whole")
    assert result_of(moved)["best"] == result_of(nas.folder / "whole")["best"]


def test_a_damaged_copy_is_named(nas, faults):
    search(nas, retrain={"epochs": 1})
    new = save(nas, "new.npz", *cases(60, 1, [0, 3]))
    nas.attempt("tune", "old", new, "-o", "run", variables=faults("kill", 1, "retrain-1"))
    files = files_in(nas.folder / "run/checkpoints/pretrained")
    assert len(files) >= 4
    for path, content in files.items():
        path.write_bytes(content[: len(content) // 2])
        assert path.name in nas.refusal("resume", "run")
        assert "belongs to a run" in nas.refusal("predict", "old", new, "-o", path)
        path.write_bytes(content)


def test_a_run_of_the_first_release(nas):
    old = shutil.copytree(ROOT / "tests/stored/format-1/finished", nas.folder / "old")
    tuning, _ = tune(nas, "--set", "retrain.epochs=0.2")
    assert tuning["before"]["correct"] == result_of(old)["best"]["test"]["correct"]
    assert tuning["after"]["accuracy"] > tuning["before"]["accuracy"] - 0.02
    tune(nas, *STILL, original="run", output="again")

    x = np.float32(np.random.default_rng(0).uniform(0, 16, (40, 1, 8, 8)))
    tune(nas, save(nas, "new.npz", x, np.arange(40) % 10), *STILL, output="new")
    np.testing.assert_allclose(run_onnx(nas.folder / "new", x), run_onnx(old, x), atol=1e-5)


def write_log(path, people, rate=50, columns=("person", "time", "a", "b", "label")):
    rows = [",".join(columns)]
    for person in people:
        for step in range(20 * rate):
            time, kind = step / rate, step // (5 * rate) % 2
            row = {"person": person, "time": time, "label": ["slow", "fast"][kind]}
            row |= {"a": np.sin(time * (8 + 20 * kind) + person), "b": np.cos(time * 3)}
            rows.append(",".join(str(row[column]) for column in columns))
    path.write_text("\n".join(rows) + "\n")
    return path.name


def test_a_log_of_one_person_at_another_rate(nas):
    keys = {"group": "person", "window": 32, "stride": 16, "rate": 50}
    search(nas, write_log(nas.folder / "old.csv", range(4)), keys)
    new = write_log(nas.folder / "new.csv", [7], 80, ("time", "b", "a", "person", "label"))
    later = write_log(nas.folder / "later.csv", [7], 60)
    tuning, _ = tune(nas, new, "--set", f"data.test={later}", "--set", "data.folds=2", *BRIEF)
    assert tuning["after"]["accuracy"] > 0.9
    assert tuning["after"]["correct"] == json.loads(nas("eval", "run", later).stdout)["correct"]
    data = yaml.safe_load((nas.folder / "run/config.yaml").read_text())["data"]
    assert {key: data[key] for key in keys} == keys

    nameless = write_log(nas.folder / "nameless.csv", [8], 50, ("time", "a", "b", "label"))
    assert tune(nas, nameless, *BRIEF, output="nameless")[0]["after"]["cases"] > 5
    assert "shape" in nas.refusal("tune", "old", new, "--set", "data.window=20")


def write_clip(path, kind, n, is_new):
    rate, seconds = (16000, 0.13) if is_new else (8000, 0.1)
    tone = np.sin(2 * np.pi * (300 + 500 * kind + n) * np.arange(int(rate * seconds)) / rate)
    soundfile.write(path.with_suffix(".wav"), tone / 2, rate)


def write_picture(path, kind, n, is_new):
    pixels = np.random.default_rng(n).integers(60, size=(12 if is_new else 8,) * 2 + (3,))
    pixels[..., kind] += 190
    Image.fromarray(np.uint8(pixels)).save(path.with_suffix(".png"))


@pytest.mark.parametrize("write", [write_clip, write_picture])
def test_sound_and_pictures_take_the_models_shape(nas, write):
    for folder, kinds in ("first", [0, 1]), ("second", [1, 2]), ("all", [0, 1, 2]):
        for kind in kinds:
            (nas.folder / folder / NAMES[kind]).mkdir(parents=True)
            for n in range(10):
                write(nas.folder / folder / NAMES[kind] / str(n), kind, n, folder != "first")
    search(nas, "first", retrain={"epochs": 20, "ensemble": 1})
    tuning, _ = tune(nas, "second", "--set", "retrain.epochs=40")
    assert tuning["new_classes"] == ["o"]
    assert json.loads(nas("eval", "run", "all").stdout)["accuracy"] > 0.9


def test_refusals(nas):
    old = search(nas, retrain={"epochs": 1}, budget={"params": 400})
    new = save(nas, "new.npz", *cases(60, 1))
    many = save(nas, "many.npz", waves(400, (2, 24))[0], np.arange(400) % 100)
    before = files_in(nas.folder)
    for arguments, cause in [
        ((new, "-o", "old"), "as it is"),
        ((new, "-o", "old/inner"), "as it is"),
        ((new, "--set", "space.depth=3"), "space.depth cannot be set"),
        ((new, "--set", "search.graphs=3"), "search.graphs cannot be set"),
        ((new, "--set", "data.train=old.npz"), "command line"),
        ((new, "--graph", "9"), "graph 9"),
        ((many,), "budget.params is too small"),
        (("missing.npz",), "missing.npz"),
        (("--labels", new), "needs DATA"),
    ]:
        assert cause in nas.refusal("tune", "old", *arguments)
    assert "not a run folder" in nas.refusal("tune", "old/checkpoints", new)
    assert files_in(nas.folder) == before
    shutil.rmtree(old / "checkpoints")
    assert "checkpoints" in nas.refusal("tune", "old", new)


def is_int8(run):
    has_codes = any(
        node.op_type == "QuantizeLinear" for node in onnx.load(run / "best.onnx").graph.node
    )
    assert has_codes == (result_of(run)["best"]["precision"] == "int8")
    return has_codes


@pytest.mark.parametrize("ridge", [False, True])
def test_a_float32_run_is_quantised(nas, ridge):
    test = cases(200, 2)
    old = search(
        nas,
        data={"test": save(nas, "test.npz", *test)},
        search={"graphs": 1, "epochs": 1, "ridge": ridge},
    )
    before = files_in(old)
    tuning, _ = tune(nas, "--set", "deploy.precision=int8")
    run = nas.folder / "run"
    assert (is_int8(old), is_int8(run), files_in(old)) == (False, True, before)
    assert result_of(run)["best"]["params"] == result_of(old)["best"]["params"]
    assert result_of(run)["best"]["flash"] < result_of(old)["best"]["flash"]
    assert tuning["before"]["accuracy"] == pytest.approx(accuracy(old, *test))
    assert (
        tuning["after"]["correct"] == json.loads(nas("eval", "run", "test.npz").stdout)["correct"]
    )
    assert tuning["after"]["accuracy"] > tuning["before"]["accuracy"] - 0.02
    check_everywhere(nas, test[0][:8])

    if not ridge:  # which is solved afresh
        tune(nas, "--set", "deploy.precision=int8", *STILL, output="rounded")
        distances = abs(predictions(nas, "rounded", test[0]) - run_onnx(old, test[0]))
        assert 1e-4 < distances.max() < 0.05


def test_an_int8_run_stays_int8(nas):
    old = search(nas, retrain={"epochs": 8, "ensemble": 1}, **INT8)
    test = cases(120, 2, range(4), gain=-1)
    new = save(nas, "new.npz", *cases(80, 1, range(4), gain=-1))
    tuning, _ = tune(nas, new, "--set", f"data.test={save(nas, 'test.npz', *test)}")
    assert is_int8(nas.folder / "run")
    assert tuning["before"]["correct"] == json.loads(nas("eval", old, "test.npz").stdout)["correct"]
    assert tuning["after"]["accuracy"] > 0.9
    check_everywhere(nas, test[0][:8])

    tune(nas, new, *BRIEF, "--set", "deploy.precision=float32", output="back")
    assert not is_int8(nas.folder / "back")
