"""Cross-validation, through whole runs."""

import numpy as np
import pytest
import yaml
from helpers import outputs_of, result_of, state_of, waves

RETRAIN = {"graphs": 2, "epochs": 2, "ensemble": 1}


def folds_of(run):
    return yaml.safe_load((run / "config.yaml").read_text())["data"]["folds"]


def grouped(nas, people, **keys):
    x, y = waves(180, (1, 20))
    np.savez(nas.folder / "data.npz", x_train=x, y_train=y, who_train=np.arange(180) // 3 % people)
    return {"train": "data.npz", "group": "who_train", "augment": "none", **keys}


def pooled(run, graph, folds):
    """The cases that a graph got right over all folds, and its mean loss negated."""
    first = graph * (folds - 1)
    names = [f"retrain-{graph}", *(f"folds-{first + fold}" for fold in range(folds - 1))]
    scores = [state_of(run / f"checkpoints/{name}.npz")["valid"] for name in names]
    loss = np.average([s["loss"] for s in scores], weights=[s["cases"] for s in scores])
    return sum(s["correct"] for s in scores), -loss


@pytest.mark.parametrize("seed", range(3))
def test_all_folds_choose_the_graph_and_give_the_estimate(nas, seed):
    data = {"synthetic": {"shape": [2, 24], "classes": 3, "cases": 90}, "folds": 4}
    config = nas.config(data=data | {"augment": "none"}, retrain=RETRAIN, seed=seed)
    summary = nas("search", config, "-o", "run").stdout
    run = nas.folder / "run"
    best = result_of(run)["best"]
    scores = {graph: pooled(run, graph, 4) for graph in range(3)}
    assert best["graph"] == max(scores, key=scores.get)
    estimate = best["cross_validation"]
    assert (estimate["folds"], estimate["cases"]) == (4, 90 - best["test"]["cases"])
    assert estimate["correct"] == scores[best["graph"]][0]
    assert f"Folds:      accuracy {estimate['accuracy']:.2%}, of 72 cases in 4 folds" in summary


@pytest.mark.parametrize(
    ("people", "keys", "folds"),
    [(3, {}, 3), (10, {}, 5), (20, {}, 1), (10, {"valid": [0, 1]}, 1), (3, {"folds": 1}, 1)],
)
def test_auto_uses_folds_when_few_groups_would_validate(nas, people, keys, folds):
    run = nas.search(data=grouped(nas, people, **keys), retrain=RETRAIN | {"graphs": 1})
    assert folds_of(run) == folds
    estimate = result_of(run)["best"].get("cross_validation")
    assert (estimate is None) == (folds == 1)
    if estimate:
        assert [score["cases"] for score in estimate["groups"].values()] == [180 // people] * people


def test_more_folds_than_groups_are_lowered_with_a_warning(nas):
    run = nas.search(data=grouped(nas, 3, folds=5), retrain=RETRAIN)
    assert folds_of(run) == 3
    assert any("enough groups for only 3 of the 5" in text for text in result_of(run)["warnings"])


def test_the_groups_of_a_separate_validation_set_count_too(nas):
    x, y = waves(240, (1, 20))
    who = np.arange(240) // 30
    arrays = {"x_train": x[:180], "y_train": y[:180], "who_train": who[:180]}
    np.savez(
        nas.folder / "data.npz", **arrays, x_valid=x[180:], y_valid=y[180:], who_valid=who[180:]
    )
    data = {"train": "data.npz", "group": "who", "folds": 3, "augment": "none"}
    estimate = result_of(nas.search(data=data, retrain=RETRAIN))["best"]["cross_validation"]
    assert list(estimate["groups"]) == [str(group) for group in range(8)]
    assert estimate["interval"]["over"] == "groups"


def test_a_class_in_one_group_is_not_blamed_on_the_model(nas):
    x, y = waves(180, (1, 20))
    who = np.where(y == 2, 0, np.arange(180) // 3 % 4)
    np.savez(nas.folder / "data.npz", x_train=x, y_train=y, who_train=who)
    data = {"train": "data.npz", "group": "who", "folds": 4, "augment": "none"}
    run = nas.search(data=data, retrain=RETRAIN)
    warnings = " ".join(result_of(run)["warnings"])
    assert "one fold holds all the cases of the class '2'" in warnings
    assert "finds the class '2'" not in warnings
    assert "Of the 180 cross-validation cases" in (run / "report.html").read_text()


def test_a_run_killed_among_its_folds_exports_and_resumes(nas, faults):
    sections = {"data": grouped(nas, 3, folds=4), "retrain": RETRAIN | {"final_fit": False}}
    whole = nas.search("whole", **sections, threads=1, checkpoint={"every": "0s"})
    status, _ = nas.attempt(
        "search", "config.yaml", "-o", "run", variables=faults("kill", 9, "folds-")
    )
    assert status < 0
    nas("export", "run", "-o", "early.onnx")
    nas("report", "run")
    nas("resume", "run")
    assert outputs_of(nas.folder / "run") == outputs_of(whole)
    assert result_of(nas.folder / "run")["best"] == result_of(whole)["best"]
    assert "only 3 of the 4 folds" in result_of(nas.folder / "run")["warnings"][-1]
    nas("export", "run", "-o", "model.py")  # which checks its weights against the model's
