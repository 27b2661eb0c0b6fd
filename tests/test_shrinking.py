"""Runs under a budget: what shrinking finds, that it lands on the budget, and search.sizes."""

import json
import signal
import zipfile
from functools import partial

import numpy as np
import onnxruntime
import pytest
from conftest import QUICK
from helpers import marks, metrics_of, outputs_of, result_of, state_of, waves
from test_resume import start_until, stop

SHORT = {"search": QUICK["search"], "retrain": {"graphs": 1, "epochs": 8}, "space": {"depth": 3}}


def network_of(run):
    (network,) = json.loads((run / "best.json").read_text())["networks"]
    return network


def search_planted(nas, name, make, budget, epochs=30, **space):
    """Gives the test accuracy and the network. The plain graph is left out, so a drawn one wins."""
    (x, y), (x_test, y_test) = make(600, 0), make(300, 1)
    np.savez(nas.folder / f"{name}.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    run = nas.search(
        name,
        data={"train": f"{name}.npz", "augment": "none"},
        budget=budget,
        space=space,
        search={"graphs": 4, "plain": False},
        retrain={"graphs": 2, "epochs": epochs, "final_fit": False},
    )
    return result_of(run)["best"]["test"]["accuracy"], network_of(run)


def span_of(network):
    """How many samples of the input one position of the last cell sees, along the left chains."""
    span = 1
    for cell in network["cells"]:
        (name,) = (step for step in cell["left"]["chain"] if step.startswith(("conv", "sep")))
        taps, _, dilation = name.removeprefix("conv").removeprefix("sep").partition("d")
        span += (int(taps) - 1) * int(dilation or 1) * network["input"][1] // cell["size"][0]
    return span


def test_a_long_reach_is_kept(nas):
    """The marks are up to 50 samples apart, and too far from the ends for those to give a hint."""
    far_marks = partial(marks, length=112, margin=26)
    space = {"depth": 3, "ensembles": {"head": ["mean"]}}
    accuracy, network = search_planted(nas, "far", far_marks, {"params": 120}, 60, **space)
    assert accuracy > 0.9  # a reach of 35 samples would give 0.75
    assert span_of(network) > 50


def tones(periods):
    """Each class is a wave of its own period, with a random phase, in noise."""

    def make(count, seed):
        rng = np.random.default_rng(seed)
        labels = np.arange(count) % len(periods)
        turns = np.arange(128) / np.take(periods, labels)[:, None] + rng.random((count, 1))
        values = 0.5 * np.sin(2 * np.pi * turns) + rng.normal(size=turns.shape)
        return values[:, None].astype(np.float32), labels

    return make


def test_resolution_is_kept_only_where_it_is_needed(nas):
    budget = {"macs": 8000}
    fine_accuracy, fine = search_planted(nas, "fine", tones([2.1, 2.4]), budget, depth=3)
    coarse_accuracy, coarse = search_planted(nas, "coarse", tones([16, 40]), budget, depth=3)
    assert min(fine_accuracy, coarse_accuracy) > 0.85
    assert fine["cells"][0]["size"] == [128]
    assert coarse["cells"][0]["size"][0] <= 64


def raised_channel(classes):
    """The class is which of 12 channels is raised. Each class needs a feature of its own."""

    def make(count, seed):
        labels = np.arange(count) % classes
        values = np.random.default_rng(seed).normal(size=(count, 12, 16)).astype(np.float32)
        values[range(count), labels] += 1.2
        return values, labels

    return make


def patterns(count, seed):
    """The same shape and classes, but each class is a pattern in the first channel alone."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 12
    values = rng.normal(size=(count, 12, 16)).astype(np.float32)
    values[:, 0] = 0.3 * values[:, 0] + np.random.default_rng(9).normal(size=(12, 16))[labels]
    return values, labels


def test_width_goes_where_it_is_needed(nas):
    budget = {"params": 600}
    wide_accuracy, wide = search_planted(nas, "wide", raised_channel(12), budget, depth=3)
    narrow_accuracy, narrow = search_planted(nas, "narrow", patterns, budget, depth=3)
    assert min(wide_accuracy, narrow_accuracy) > 0.9
    assert wide["cells"][0]["channels"] >= 2 * narrow["cells"][0]["channels"]


@pytest.mark.parametrize(
    ("shape", "budget"),
    [
        ([2, 64], {"params": 1500}),
        ([2, 64], {"flash": 6000}),
        ([2, 64], {"macs": 20000}),
        ([2, 64], {"params": 12000}),  # more than the graphs are drawn with
        ([3, 300], {"params": 3000, "macs": 40000, "ram": 12000}),
        ([3, 16, 16], {"params": 3000, "macs": 100000}),
        ([1, 8, 8, 8], {"params": 2500}),
    ],
)
@pytest.mark.parametrize(
    "how", ["search.method=auto", "search.method=random", "space.preset=plain"]
)
def test_the_tightest_limit_is_used_and_none_is_exceeded(nas, shape, budget, how):
    data = {"synthetic": {"shape": shape, "classes": 3, "cases": 60}, "augment": "none"}
    result = result_of(nas.search("run", f"--set={how}", data=data, budget=budget, **SHORT))
    for graph in (*result["graphs"], result["best"]):
        assert all(graph[resource] <= limit for resource, limit in budget.items())
    assert max(result["best"][resource] / limit for resource, limit in budget.items()) >= 0.95


@pytest.mark.parametrize("ram", [1600, 2000, 3000])
def test_ram_alone_is_met(nas, ram):
    data = {"synthetic": {"shape": [1, 128], "classes": 3, "cases": 60}, "augment": "none"}
    result = result_of(nas.search(data=data, budget={"ram": ram}, **SHORT))
    assert all(graph["ram"] <= ram for graph in result["graphs"])


@pytest.mark.parametrize("seed", range(5))
def test_a_tight_ram_limit_does_not_depend_on_the_draw(nas, seed):
    data = {"synthetic": {"shape": [9, 128], "classes": 3, "cases": 30}}
    config = nas.config(data=data, budget={"ram": "10kB"}, space={"seed": seed})
    assert "Memory: about" in nas("check", config, "--set=search.graphs=8").stdout


def test_a_time_limit_leaves_steps_after_the_last_cut(nas, build):
    """However slow the machine, the last 45% of the steps train the network at its final size."""
    is_sanitized = "NAS_SANITIZE:BOOL=ON" in (build / "CMakeCache.txt").read_text()
    run = nas.search(
        data={"synthetic": {"shape": [2, 64], "classes": 3, "cases": 200}, "augment": "none"},
        budget={"macs": 10000},
        search={"time_limit": "10s" if is_sanitized else "1s"},  # it is that much slower
        retrain={},
    )
    best = result_of(run)["best"]
    assert best["macs"] <= 10000
    assert best["test"]["accuracy"] > 0.5


def test_recurrent_layers_among_the_filters_are_not_shrunk(nas):
    space = {"depth": 2, "ensembles": {"conv": ["bigru"]}}
    run = nas.search(space=space, budget={"params": 300})
    assert result_of(run)["best"]["params"] <= 300
    assert not metrics_of(run, "teach")


def search_waves(nas, name, wrong_share):
    x, y = waves(200)
    y[: int(200 * wrong_share)] = 0
    np.savez(nas.folder / "d.npz", x_train=x, y_train=y)
    data = {"train": "d.npz", "augment": "none"}
    return nas.search(name, data=data, retrain={"graphs": 1, "epochs": 10})


def test_one_network_replaces_the_average_only_on_an_easy_task(nas):
    easy, hard = search_waves(nas, "easy", 0), search_waves(nas, "hard", 0.4)
    assert metrics_of(easy, "distil")
    assert network_of(easy)["params"] == result_of(easy)["best"]["params"] <= 20000
    nas("export", "easy", "-o", "student.py")
    assert not metrics_of(hard, "distil")
    assert len(result_of(hard)["best"]["ensemble"]) == 2


def test_a_student_that_falls_short_does_not_replace_the_average(nas):
    run = search_waves(nas, "run", 0)
    assert len(result_of(run)["best"]["ensemble"]) == 1
    (checkpoint,) = run.glob("checkpoints/distil-*.npz")
    with zipfile.ZipFile(checkpoint) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    entries["state.json"] = json.dumps(state_of(checkpoint) | {"fit": 0.5})
    with zipfile.ZipFile(checkpoint, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    (run / "best.onnx").unlink()
    nas("resume", "run")
    assert len(result_of(run)["best"]["ensemble"]) == 2
    nas("export", "run", "-o", "average.py")


def test_only_the_offered_candidates_are_used(nas):
    ensembles = {"conv": ["conv9", "conv3"], "pool": ["max"], "head": ["bins4"]}
    sections = SHORT | {"space": {"depth": 3, "ensembles": ensembles}}
    run = nas.search(
        "run", "--set=search.plain=false", budget={"params": 150, "macs": 1500}, **sections
    )
    network = network_of(run)
    steps = {s for c in network["cells"] for side in ("left", "right") for s in c[side]["chain"]}
    assert "conv3" in steps
    assert steps <= {"conv9", "conv3", "max", "batch", "gelu", "none"}
    assert network["head"] == "bins4"


def test_no_validation_case_reaches_a_validated_network(nas):
    """Its teachers' and its own training losses do not depend on the validation labels."""
    x, y = waves(90)
    losses = []
    for name, labels in {"true": y[60:], "wrong": (y[60:] + 1) % 3}.items():
        np.savez(
            nas.folder / "d.npz", x_train=x[:60], y_train=y[:60], x_valid=x[60:], y_valid=labels
        )
        run = nas.search(
            name,
            data={"train": "d.npz", "augment": "none"},
            budget={"params": 500},
            space={"preset": "plain"},
            search={"graphs": 1},
        )
        losses.append({(m["phase"], m["epoch"]): m["train_loss"] for m in metrics_of(run)})
    differing = {key[0] for key in losses[0] if losses[0][key] != losses[1][key]}
    assert {key[0] for key in losses[0]} == {"teach", "retrain", "reteach", "final"}
    assert differing == {"reteach", "final"}


def test_a_run_stopped_as_it_shrinks_exports_within_the_budget_and_resumes_exactly(nas):
    sections = SHORT | {
        "data": QUICK["data"] | {"augment": "none"},
        "budget": {"params": 400, "macs": 4000},
        "retrain": {"graphs": 1, "epochs": 300, "final_epochs": 4},
        "checkpoint": {"every": "0s"},
    }
    whole, run = nas.search("whole", **sections), nas.folder / "run"
    stop(start_until(nas, "teach-*.npz", "search", "config.yaml", "-o", "run"), signal.SIGKILL)
    stages = set()
    while not stages & set(range(1, 12)):
        assert 12 not in stages
        assert (
            json.loads(nas("export", "run", "--format=json").stdout)["networks"][0]["params"] <= 400
        )
        for backup in run.glob("checkpoints/retrain-*.previous.npz"):
            backup.unlink()
        stop(start_until(nas, "retrain-*.previous.npz", "resume", "run"), signal.SIGTERM)
        stages = {state_of(path).get("cuts", 0) for path in run.glob("checkpoints/retrain-?.npz")}
    nas("export", "run", "-o", "early.c")
    assert json.loads(nas("export", "run", "--format=json").stdout)["networks"][0]["params"] <= 400
    nas("resume", "run")
    assert outputs_of(run) == outputs_of(whole)


def test_each_size_predicts_scores_and_exports(nas):
    (x, y), (x_test, y_test) = waves(90), waves(60, seed=1)
    np.savez(nas.folder / "d.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    sections = SHORT | {"data": {"train": "d.npz"}, "budget": {"params": 2400}}
    done = nas("search", nas.config(**sections), "-o", "run", "--set=search.sizes=3")
    best = result_of(nas.folder / "run")["best"]
    assert [size["graph"] for size in best["sizes"]] == [best["graph"], 3, 4]
    assert "the models of search.sizes" in (nas.folder / "run/report.html").read_text()
    for size, limit in zip(best["sizes"], (2400, 1200, 600), strict=True):
        assert 0.9 * limit <= size["params"] <= limit
        assert f"{size['params']:,}" in done.stdout
        graph = f"--graph={size['graph']}"
        score = json.loads(nas("eval", "run", "d.npz", graph).stdout)
        assert score["loss"] == pytest.approx(size["test"]["loss"], rel=1e-4)
        for name in "size.onnx", "size.c", "size.py":
            nas("export", "run", graph, "-o", name)
        session = onnxruntime.InferenceSession(nas.folder / "size.onnx")
        (expected,) = session.run(None, {session.get_inputs()[0].name: x_test[:, None]})
        rows = nas("predict", "run", "d.npz", graph).stdout.splitlines()[1:]
        actual = [[float(value) for value in row.split(",")[-3:]] for row in rows]
        np.testing.assert_allclose(actual, expected, atol=1e-4)
    (nas.folder / "d.npz").rename(nas.folder / "moved.npz")
    assert json.loads(nas("eval", "run", "moved.npz", "--graph=4").stdout) == score
    assert "needs a run folder" in nas.refusal("eval", "size.onnx", "d.npz", "--graph=3")


def test_sizes_fall_even_where_ram_binds_and_stop_at_the_smallest_network(nas):
    data = {"synthetic": {"shape": [2, 64], "classes": 10, "cases": 60}, "augment": "none"}
    run = nas.search("run", "--set=search.sizes=8", data=data, budget={"ram": 2400}, **SHORT)
    result = result_of(run)
    params = [size["params"] for size in result["best"]["sizes"]]
    assert 3 <= len(params) < 8
    assert params == sorted(set(params), reverse=True)
    assert any("of the 8 models of search.sizes" in warning for warning in result["warnings"])


@pytest.mark.parametrize("setting", ["space.preset=classic", "retrain.ensemble=2"])
def test_sizes_name_what_they_cannot_be_used_with(nas, setting):
    message = nas.refusal("check", nas.config(), "--set=search.sizes=2", f"--set={setting}")
    assert "search.sizes" in message
    assert setting.partition("=")[0] in message
