"""Ridge graphs: their fit against NumPy, their exports, and their place in a search."""

import numpy as np
import onnx
import pytest
import yaml
from exports import networks_of, predictions
from helpers import metrics_of, model_of, result_of, waves
from test_views import check_every_form

RIDGES = [2, 3]  # after the plain network and one drawn graph
SEARCH = {"graphs": 1, "epochs": 1, "ridge": True}


def search(nas, x, y, output="run", data=None, **sections):
    np.savez(nas.folder / "data.npz", x=x, y=y)
    data = {"train": "data.npz", "layout": "channels_first", "augment": "none"} | (data or {})
    return nas.search(output, **{"data": data, "search": SEARCH} | sections)


def features_of(tensors, x):
    x = (np.float64(x) - tensors["input.mean"]) * tensors["input.factor"]
    steps, banks = x.shape[2], []
    dilations = np.unique(np.int32(np.geomspace(1, (steps - 1) / 8, 8) + 1e-6))
    for bank, dilation in enumerate(dilations):
        padded = np.pad(x, [(0, 0), (0, 0), (4 * dilation, 4 * dilation)])
        taps = np.stack([padded[..., tap * dilation :][..., :steps] for tap in range(9)], 2)
        responses = np.einsum("nckt,fck->nft", taps, tensors[f"head.ridge.filters{bank}"])
        responses += tensors[f"head.ridge.thresholds{bank}"][:, None]
        banks.append(np.clip(responses / 6 + 0.5, 0, 1).mean(2))
    return np.concatenate(banks, 1)


def fit(features, targets, penalty):
    """Gives a function from features to predictions."""
    means, offset = features.mean(0), targets.mean()
    a = features - means
    weights = a.T @ np.linalg.solve(a @ a.T + penalty * np.eye(len(a)), targets - offset)
    return lambda new: (new - means) @ weights + offset


def left_out_error(features, targets, penalty):
    others = ~np.eye(len(targets), dtype=bool)
    guesses = [fit(features[o], targets[o], penalty)(features[~o])[0] for o in others]
    return np.mean((guesses - targets) ** 2)


@pytest.mark.parametrize("count", [40, 1000])  # fewer cases than features, and more
def test_the_fit_matches_numpy(nas, count):
    x, labels = waves(count, (2, 26))
    y = labels + np.random.default_rng(0).normal(size=count)
    valid = waves(12, (2, 26), seed=1)
    np.savez(nas.folder / "valid.npz", x=valid[0], y=valid[1] + 0.5)
    retrain = {"graphs": 1, "epochs": 0.1, "final_fit": False}
    run = search(nas, x, y, data={"valid": "valid.npz"}, retrain=retrain)
    nas("export", run, "-o", "ridge.onnx", f"--graph={RIDGES[0]}")
    initializers = onnx.load(nas.folder / "ridge.onnx").graph.initializer
    tensors = {t.name: onnx.numpy_helper.to_array(t) for t in initializers}

    known, new = features_of(tensors, x), features_of(tensors, valid[0])
    assert np.mean(known.std(0) > 0.01) > 0.9  # the thresholds lie among the responses
    deviations = np.maximum(known.std(0), 1e-3)
    known, new = known / deviations, new / deviations
    penalties = known.shape[1] * np.geomspace(1e-3, 10, 9)
    actual = predictions(nas, "ridge.onnx", valid[0])[:, 0]
    gaps = [abs(fit(known, y, penalty)(new) - actual).max() for penalty in penalties]
    assert min(gaps) < 1e-3
    if count < 100:
        errors = [left_out_error(known, y, penalty) for penalty in penalties]
        assert np.argmin(errors) == np.argmin(gaps)
        (line,) = (m for m in metrics_of(run, "retrain") if m["graph"] == RIDGES[0])
        assert line["train_loss"] == pytest.approx(min(errors) / y.var(), rel=0.03)


def test_ridge_graphs_compete_in_an_ensemble_of_a_given_size(nas):
    x, y = waves(90, (2, 40))
    run = search(nas, x, y, retrain={"graphs": 1, "epochs": 0.2, "ensemble": 2})
    assert sorted(result_of(run)["best"]["ensemble"]) == RIDGES
    assert result_of(run)["best"]["valid"]["accuracy"] == 1
    check_every_form(nas, waves(8, (2, 40), seed=1)[0] * 0.5 + 20)


def noisy(count):
    x, y = waves(count, (1, 30))
    return x + 12 * np.random.default_rng(5).normal(size=x.shape).astype(np.float32), y


def test_ridge_graphs_join_the_networks_unless_the_task_is_easy(nas):
    retrain = {"graphs": 1, "epochs": 15}
    members = result_of(search(nas, *noisy(150), retrain=retrain))["best"]["ensemble"]
    assert sorted(members[:2]) == [0, 1]
    assert RIDGES[0] in members
    easy = search(nas, *waves(200, (1, 30)), "easy", retrain=retrain)
    assert not set(result_of(easy)["best"]["ensemble"]) & set(RIDGES)


def test_the_networks_get_the_time_that_ridge_graphs_leave(nas):
    retrain = {"graphs": 1, "epochs": 15, "final_epochs": 30}
    limited = SEARCH | {"time_limit": "10m"}
    run = search(nas, *noisy(150), retrain=retrain, search=limited, threads=1)
    written = sorted(run.glob("checkpoints/final-*.npz"), key=lambda file: file.stat().st_mtime_ns)
    is_ridge = [int(file.stem.split("-")[1]) in RIDGES for file in written]
    assert is_ridge[0]
    assert not is_ridge[-1]


def test_a_ridge_graph_is_repeatable_and_can_be_reused(nas):
    retrain = {"graphs": 1, "epochs": 0.2, "ensemble": 1}
    runs = [search(nas, *waves(60, (2, 40)), f"r{n}", retrain=retrain, threads=n) for n in (1, 2)]
    assert model_of(runs[0]) == model_of(runs[1])
    run = search(nas, *waves(80, (3, 90), 4), search={}, space={"networks": str(runs[0])})
    assert networks_of(nas)[0]["head"] == "ridge"
    assert result_of(run)["best"]["valid"]["accuracy"] > 0.9


def test_ridge_graphs_are_pruned_to_a_budget(nas):
    x, y = waves(90, (2, 40))
    run = search(nas, x, y, retrain={"graphs": 1, "epochs": 0.05}, budget={"params": 200})
    best = result_of(run)["best"]
    assert best["graph"] in RIDGES
    assert networks_of(nas)[0]["head"] == "ridge15"  # 4 banks of (15 + 1) · 3 weights
    assert best["params"] == 192
    assert best["valid"]["accuracy"] == 1
    check_every_form(nas, waves(8, (2, 40), seed=1)[0] * 0.5 + 20)


def test_pruning_keeps_the_filters_that_matter(nas):
    """One channel of twelve has the class, and a filter reads at most three."""
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    x = rng.normal(size=(200, 12, 9))
    x[:, 5] *= 1 + 9 * y[:, None]
    view = {"id": "v", "left": {"from": "in", "chain": ["raw"]}, "right": {"chain": ["none"]}}
    space = {"cells": [view], "ensembles": {"head": ["ridge6"]}}
    run = search(nas, np.float32(x), y, search={}, space=space)
    tensors = {t.name: t for t in onnx.load(run / "best.onnx").graph.initializer}
    filters = onnx.numpy_helper.to_array(tensors["head.ridge6.filters0"])
    assert filters.shape == (6, 12, 9)
    assert filters[:, 5].any(1).all()


def test_a_ridge_graph_is_the_first_model(nas):
    x, y = waves(90, (2, 40))
    np.savez(nas.folder / "data.npz", x=x, y=y)
    data = {"train": "data.npz", "layout": "channels_first", "augment": "none"}
    config = nas.config(data=data, search=SEARCH | {"graphs": 2, "epochs": 100000})
    with nas.start("search", config, "-o", "run") as process:
        progress = (line for line in process.stderr if line.startswith(("ridge:", "search:")))
        lines = next(progress), next(progress)  # one for each ridge graph, in either order
        process.terminate()
        process.communicate()
    assert all("is solved, and can be exported already" in line for line in lines)
    assert any("accuracy 100" in line for line in lines)
    assert networks_of(nas)[0]["head"] == "ridge"
    nas("export", "run", "-o", "first.onnx")
    assert (predictions(nas, "first.onnx", x).argmax(1) == y).all()


def test_a_ridge_graph_on_a_card(nas, emulated_card):
    view = {"id": "v", "left": {"from": "in", "chain": ["raw"]}, "right": {"chain": ["none"]}}
    space = {"cells": [view], "ensembles": {"head": ["ridge"]}}

    def loss(device):
        sections = {"search": {"batch_size": 2}, "retrain": {"final_fit": False}, "tf32": False}
        run = search(nas, *waves(15, (1, 9)), device, space=space, device=device, **sections)
        return metrics_of(run, "retrain")[0]["valid_loss"]

    assert loss("cuda") == pytest.approx(loss("cpu"), rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "graphs"),
    [([], 11), (["search.ridge=false"], 9), (["budget.params=5k"], 9), (["search.graphs=8"], 9)],
)
def test_when_auto_adds_them(nas, settings, graphs):
    (nas.folder / "c.yaml").write_text(yaml.safe_dump({"data": {"synthetic": {"shape": [1, 64]}}}))
    listing = nas("check", "c.yaml", *(f"--set={setting}" for setting in settings)).stdout
    table = listing.split("\ngraph cells")[1].split("\nSizes")[0]
    assert len(table.splitlines()) == 1 + graphs


def test_what_rules_them_out(nas):
    config = nas.config(search=SEARCH, budget={"macs": 300})
    assert "search.ridge: budget.macs is too small" in nas.refusal("check", config)
    config = nas.config(search=SEARCH | {"sizes": 2})
    assert "search.ridge cannot be used with search.sizes" in nas.refusal("check", config)
    config = nas.config(search=SEARCH, data={"synthetic": {"shape": [1, 8, 8]}})
    assert "search.ridge cannot be used with images" in nas.refusal("check", config)
