"""Methods, rounds, budgets, ensembles and scores, through whole runs."""

import json
import re

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import QUICK
from helpers import cell, metrics_of, result_of, waves
from onnx import numpy_helper

LEARNING = ["darts", "darts2", "gumbel", "dirichlet"]
LEAN = {"graphs": 1, "epochs": 2, "ensemble": 1, "final_fit": False}


def networks_of(run):
    return json.loads((run / "best.json").read_text())["networks"]


def state_of(run, phase, graph):
    with np.load(run / f"checkpoints/{phase}-{graph}.npz") as checkpoint:
        return json.loads(checkpoint["state.json"])


def predict(path, x):
    return onnxruntime.InferenceSession(path).run(None, {"input": x})[0]


def save(nas, x, y, tested=0, **keys):
    """The first `tested` cases are the test set."""
    tests = {"x_test": x[:tested], "y_test": y[:tested]} if tested else {}
    np.savez(nas.folder / "data.npz", x_train=x[tested:], y_train=y[tested:], **tests)
    return {"train": "data.npz", "augment": "none", **keys}


def pairs_of_marks(count=200, length=40, seed=0):
    """Two marks 14 steps apart, of equal or opposite sign: the class is their product."""
    rng = np.random.default_rng(seed)
    x = 0.05 * rng.normal(size=(count, 1, length))
    signs, starts = rng.choice([-1, 1], size=(2, count)), rng.integers(0, length - 14, count)
    x[np.arange(count), 0, starts] += signs[0]
    x[np.arange(count), 0, starts + 14] += signs[1]
    return x.astype(np.float32), (signs[0] == signs[1]).astype(int)


@pytest.mark.parametrize("method", LEARNING)
def test_every_method_finds_the_one_candidate_that_works(nas, method):
    """Only conv3d7 has two taps 14 apart, and it is neither the first nor the largest."""
    convs = ["conv9", "conv3d2", "conv3d7", "conv5d3"]
    only = cell("c", 12, [40], ["in", convs, "lisht"], ["in", "conv1"])
    run = nas.search(
        data=save(nas, *pairs_of_marks()),
        space={"cells": [only], "ensembles": {"head": ["mean"]}},
        search={"method": method, "epochs": 60, "batch_size": 16},
        retrain=LEAN | {"epochs": 40},
    )
    assert networks_of(run)[0]["cells"][0]["left"]["chain"][0] == "conv3d7"
    assert result_of(run)["best"]["valid"]["accuracy"] > 0.9


def test_one_seed_gives_every_method_the_same_graphs(nas):
    studies = {}
    for method in "gumbel", "random", "largest":
        search = QUICK["search"] | {"method": method, "plain": False}
        run = nas.search(method, search=search, retrain=LEAN)
        studies[method] = json.loads((run / "checkpoints/study.json").read_text())["graphs"]
    assert studies["gumbel"] == studies["random"] == studies["largest"]
    chains = [c["left"]["chain"] for c in networks_of(nas.folder / "largest")[0]["cells"]]
    assert all(any(step.startswith("conv9") for step in chain) for chain in chains)


def test_halving_promotes_the_best_and_drops_the_hopeless(nas):
    search = {"graphs": 9, "epochs": 6, "batch_size": 16, "drop": 0.9, "plain": False}
    run = nas.search(search=search, retrain=LEAN)
    first = {line["graph"]: line for line in metrics_of(run, "search")}
    second = {line["graph"]: line for line in metrics_of(run, "refine")}
    ranked = sorted(first, key=lambda g: (-first[g]["valid_accuracy"], first[g]["valid_loss"]))
    assert len(first) == 9
    assert set(second) == set(ranked[:3])
    for graph, line in second.items():
        assert (first[graph]["epoch"], line["epoch"]) == (2, 4)
        for name, before in first[graph]["probabilities"].items():
            kept = [c for c, p in before.items() if p >= 0.9 * max(before.values())]
            assert list(line["probabilities"].get(name, kept[:1])) == kept
    whole = nas.search("whole", search=search | {"halving": False}, retrain=LEAN)
    assert len(metrics_of(whole, "search")) == 9 * 6
    assert not metrics_of(whole, "refine")


def constants_of(path):
    """Without those that only ONNX needs, to spell out activations and instance norms."""
    tensors = onnx.load(path).graph.initializer
    return sum(numpy_helper.to_array(t).size for t in tensors if not t.name.startswith("constant"))


@pytest.mark.parametrize("method", ["darts", "largest"])
@pytest.mark.parametrize(
    ("key", "text", "limit"),
    [
        ("params", "0.7k", 700),
        ("macs", "6k", 6000),
        ("flash", "2KiB", 2048),
        ("ram", "1.5kB", 1500),
    ],
)
def test_budgets_hold_for_every_retrained_graph(nas, method, key, text, limit):
    search = QUICK["search"] | {"method": method}
    run = nas.search(budget={key: text}, search=search, retrain={"graphs": 2, "epochs": 1})
    result = result_of(run)
    assert limit / 4 < result["best"][key] <= limit
    assert all(graph[key] <= limit for graph in result["graphs"])
    assert result["best"]["flash"] == 4 * (constants_of(run / "best.onnx") + 3)  # and an answer


@pytest.mark.parametrize("key", ["params", "macs", "flash", "ram"])
@pytest.mark.parametrize("ensemble", [1, 2])
def test_an_impossible_budget_names_the_smallest_that_works(nas, key, ensemble):
    retrain = LEAN | {"ensemble": ensemble, "graphs": 2}
    message = nas.refusal("search", nas.config(budget={key: 2}, retrain=retrain))
    least = int(re.search(rf"budget.{key} is too small: .* needs (\d+)", message)[1])
    assert "too small" in nas.refusal(
        "search", nas.config(budget={key: least - 1}, retrain=retrain)
    )
    best = result_of(nas.search(budget={key: least}, retrain=retrain))["best"]
    assert best[key] <= least
    assert len(best["ensemble"]) == ensemble


@pytest.mark.parametrize(
    "space",
    [{"preset": "classic"}, {"cells": [cell("a", 4, [24], ["in", "conv"], ["in", "conv1"])]}],
)
def test_every_space_takes_a_budget_that_is_too_small_for_the_plain_graph(nas, space):
    run = nas.search(space=space, budget={"params": 200}, retrain=LEAN)
    assert result_of(run)["best"]["params"] <= 200


def test_an_ensemble_is_the_mean_of_its_exported_graphs(nas):
    run = nas.search(retrain={"graphs": 2, "epochs": 2, "ensemble": 3})
    result, x = result_of(run), np.random.default_rng(0).normal(size=(5, 2, 24)).astype(np.float32)
    members = result["best"]["ensemble"]
    assert sorted(members) == [0, 1, 2] == sorted(network["graph"] for network in networks_of(run))
    outputs = []
    for graph in members:
        nas("export", "run", "--graph", graph, "-o", "one.onnx")
        outputs.append(predict(nas.folder / "one.onnx", x))
    np.testing.assert_allclose(predict(run / "best.onnx", x), np.mean(outputs, 0), atol=1e-6)
    assert result["best"]["params"] == sum(graph["params"] for graph in result["graphs"])
    assert "those that have: 0, 1, 2" in nas.refusal("export", "run", "--graph=5", "--format=json")

    def beats(a, b):
        figures = [(g["valid"]["accuracy"], -g["params"], -g["macs"]) for g in (a, b)]
        return figures[0] != figures[1] and all(p >= q for p, q in zip(*figures, strict=True))

    for graph in result["graphs"]:
        assert graph["front"] == (not any(beats(other, graph) for other in result["graphs"]))


def test_scores_match_the_models_own_predictions(nas):
    """The classes have 60, 30, 2 and 1 training cases."""
    x, y = waves(160, classes=2)
    y[100::2], y[-3:] = 0, [2, 2, 3]
    y[:6] = [0, 1, 2, 3, 1, 1]
    search = QUICK["search"] | {"metric": "macro_f1"}
    run = nas.search(data=save(nas, x[:, None], y, tested=40), search=search)
    assert "class_weights: balanced" in (run / "config.yaml").read_text()
    score = result_of(run)["best"]["test"]
    confusion = np.zeros((4, 4), int)
    np.add.at(confusion, (y[:40], predict(run / "best.onnx", x[:40, None]).argmax(1)), 1)
    hits, truths, predictions = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    assert score["confusion"] == confusion.tolist()
    assert score["balanced_accuracy"] == pytest.approx(np.mean(hits / truths))
    assert score["macro_f1"] == pytest.approx(np.mean(2 * hits / (truths + predictions)))
    valid = result_of(run)["best"]["valid"]
    assert np.trace(valid["confusion"]) == valid["correct"]


def test_an_augmentation_that_spoils_the_labels_is_left_out(nas):
    """The class is the side on which the image is bright, which a flip changes."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(100, 1, 6, 6)).astype(np.float32), np.arange(100) % 2
    x[y == 0, :, :, :2] += 1
    x[y == 1, :, :, 4:] += 1
    run = nas.search(data=save(nas, x, y, augment="auto"), retrain=LEAN | {"epochs": 12})
    losses = {line["augment"]: line["valid_loss"] for line in metrics_of(run, "augment")}
    assert set(losses) == {"none", "crop", "flip", "erase"}
    assert losses["flip"] > losses["none"]
    assert "flip" not in result_of(run)["best"]["augment"]


def test_an_augmentation_in_doubt_goes_to_every_second_finalist(nas):
    """With hardly any learning, no trial's loss differs from another's."""
    x, y = waves(60)
    retrain = LEAN | {"graphs": 2, "ensemble": 2, "final_fit": True, "weights": {"lr": 1e-6}}
    search = QUICK["search"] | {"graphs": 3, "plain": False}
    run = nas.search(data=save(nas, x[:, None], y, augment="auto"), search=search, retrain=retrain)
    best = result_of(run)["best"]
    assert best["augment"] == ["shift", "scale", "warp"]
    retrained, final = (
        [state_of(run, phase, graph)["augment"] for graph in best["ensemble"]]
        for phase in ("retrain", "final")
    )
    assert sorted(retrained) == [0, 0b111]
    assert final == retrained


@pytest.mark.parametrize(("given", "final_epochs"), [({}, 2), ({"final_epochs": 3}, 3)])
def test_the_final_fit_sees_the_validation_cases(nas, given, final_epochs):
    run = nas.search(retrain={"graphs": 1, "epochs": 2, "ensemble": 1, "batch_size": 6} | given)
    graph = result_of(run)["best"]["graph"]
    steps = [state_of(run, phase, graph)["steps"] for phase in ("retrain", "final")]
    assert steps == [2 * 54 // 6, final_epochs * 72 // 6]
    assert all("valid_loss" not in line for line in metrics_of(run, "final"))


def test_a_time_limit_that_is_over_at_once_still_leaves_a_model(nas):
    search = {"graphs": 6, "epochs": 100000, "time_limit": "0.001s"}
    run = nas.search("run", "--threads=2", search=search, retrain={"epochs": 100000})
    result = result_of(run)
    assert result["status"] == "finished"
    assert not result["repeatable"]
    assert "skipped" in {graph["status"] for graph in result["graphs"]}
    assert np.isfinite(predict(run / "best.onnx", np.zeros((1, 2, 24), np.float32))).all()


def test_a_longer_limit_plans_more_graphs(nas):
    def graphs(limit):
        config = nas.config(search={"time_limit": limit}, retrain={})
        return len(
            re.findall(r"^ +\d+ +\d+ +[\d,]+ +[\d,]+ +\d", nas("check", config).stdout, re.M)
        )

    assert graphs("0.5s") < graphs("10s") < graphs("5m")
