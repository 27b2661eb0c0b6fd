"""What a run saves by carrying weights over, stopping early, pooling and taking turns."""

import json
import time
import zipfile
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import yaml
from helpers import metrics_of, outputs_of, result_of, state_of, waves


def filters_of(run, job):
    with np.load(run / f"checkpoints/{job}.npz") as arrays:
        return {key: arrays[key] for key in arrays if key.endswith(".weight")}


@pytest.mark.parametrize("keeps", [True, False])
def test_the_final_fit_starts_from_the_retrained_weights(nas, keeps):
    """With a learning rate of zero, a job ends with the weights that it began with."""
    run = nas.search("run", "--set=retrain.weights.lr=0", f"--set=retrain.warm_start={keeps}")
    graph = result_of(run)["best"]["graph"]
    before, after = (filters_of(run, f"{phase}-{graph}") for phase in ("retrain", "final"))
    assert before.keys() == after.keys() != set()
    assert {np.array_equal(before[key], after[key]) for key in before} == {keeps}


def test_the_final_fit_keeps_the_running_statistics(nas):
    """One step at a rate of zero moves them only a tenth of the way to those of its batch."""
    retrain = {"graphs": 1, "epochs": 20, "final_epochs": 0.001, "weights": {"lr": 0}}
    run = nas.search(retrain=retrain)
    graph = result_of(run)["best"]["graph"]
    before, after = (np.load(run / f"checkpoints/{p}-{graph}.npz") for p in ("retrain", "final"))
    keys = [key for key in before if key.endswith(".variance")]
    ratios = np.concatenate([after[key] / before[key] for key in keys])
    np.testing.assert_allclose(ratios, 1, atol=0.15)


def test_the_smallest_budgets_of_a_long_signal_still_fit(nas):
    data = {"synthetic": {"shape": [12, 1000], "classes": 3, "cases": 40}}
    nas("check", nas.config(data=data, space={}, budget={"macs": 48003, "ram": 104012}))


def test_only_a_converged_final_fit_is_shortened(nas):
    values, labels = waves(32)
    np.savez(nas.folder / "easy.npz", x_train=values, y_train=labels)
    np.savez(nas.folder / "hopeless.npz", x_train=values[[0] * 32], y_train=labels)

    def share_taken(name, *options):
        run = nas.search(
            f"{name}{len(options)}",
            *options,
            data={"train": f"{name}.npz", "augment": "none"},
            space={"preset": "plain"},
            retrain={"graphs": 1},
            search={"graphs": 1},
        )
        planned = yaml.safe_load((run / "config.yaml").read_text())["retrain"]["final_epochs"]
        return len(metrics_of(run, "final")) / planned

    assert share_taken("easy") == pytest.approx(1 / 3, abs=0.01)
    assert share_taken("hopeless") == 1
    assert share_taken("easy", "--set=retrain.final_epochs=90") == 1


def test_the_cost_of_a_long_signal_grows_more_slowly_than_its_length(nas):
    def macs(length):
        data = {"synthetic": {"shape": [1, length], "classes": 2, "cases": 10}, "augment": "none"}
        short = {"graphs": 1, "epochs": 1}
        run = nas.search(str(length), data=data, space={"preset": "plain"}, search=short)
        return result_of(run)["best"]["macs"]

    assert macs(10000) < 12 * macs(200)  # fifty times the length


def test_pooling_a_long_signal_keeps_its_fastest_detail(nas):
    """The classes differ only in a ripple that the mean of any four samples cancels."""
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 2
    ripple = np.outer(labels, np.resize([0.5, 0.5, -0.5, -0.5], 1600))
    values = (rng.normal(size=ripple.shape) + ripple).astype(np.float32)
    parts = {"x_train": values[:60], "y_train": labels[:60]}
    np.savez(nas.folder / "ripple.npz", x_test=values[60:], y_test=labels[60:], **parts)
    run = nas.search(
        data={"train": "ripple.npz", "augment": "none"},
        space={"preset": "plain"},
        search={"graphs": 1},
        retrain={"graphs": 1, "epochs": 15},
    )
    assert json.loads((run / "best.json").read_text())["networks"][0]["cells"][0]["size"] == [400]
    assert result_of(run)["best"]["test"]["accuracy"] > 0.9


def test_three_jobs_take_turns_on_two_threads_and_change_no_byte(nas):
    """No checkpoint falls due, so a job saves itself unfinished only to make way."""
    sections = {
        "data": {"synthetic": {"shape": [1, 128], "classes": 3, "cases": 200}, "augment": "none"},
        "space": {"preset": "plain"},
        "search": {"graphs": 3},
        "retrain": {"graphs": 3, "epochs": 60, "final_fit": False},
        "checkpoint": {"every": "1h"},
    }
    process = nas.start("search", nas.config(**sections), "-o", "two", "--threads=2", "--quiet")
    seen = Counter()
    while process.poll() is None:
        for path in nas.folder.glob("two/checkpoints/retrain-?.npz"):
            with suppress(OSError, zipfile.BadZipFile):  # it is being replaced
                seen[state_of(path)["status"]] += 1
        time.sleep(0.02)
    assert process.communicate()[1] == ""
    assert seen["unfinished"]
    assert outputs_of(nas.folder / "two") == outputs_of(
        nas.search("one", "--threads=1", **sections)
    )


@pytest.mark.parametrize("budget", [{}, {"params": 1500}])
@pytest.mark.parametrize("noise", [0, 1])
def test_training_stays_brief_if_the_pilot_learns_noise(nas, noise, budget):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 1, 12)).astype(np.float32)
    y = np.tanh(x[:, 0, 3] * x[:, 0, 4]) + noise * rng.normal(size=600)
    np.savez(nas.folder / "data.npz", x=x, y=y)
    config = nas.config(
        data={"train": "data.npz", "layout": "channels_first", "valid": 0.5, "augment": "none"},
        search={"graphs": 2, "epochs": 2, "plain": False},
        retrain={"graphs": 1, "epochs": 40, "pilot": True},
        budget=budget,
    )
    summary = nas("search", config, "-o", "run").stdout
    assert ("kept brief" in summary) == bool(noise)
    assert ("Teachers:" in summary) == (bool(budget) and not noise)
    epochs = Counter(line["phase"] for line in metrics_of(nas.folder / "run"))
    assert epochs["retrain"] == epochs["final"] == (2 if noise else 40)


@pytest.mark.parametrize(
    ("task", "retrain", "pilot"),
    [("regression", {}, True), ("classification", {}, False), ("regression", {"epochs": 1}, False)],
)
def test_when_auto_has_a_pilot(nas, task, retrain, pilot):
    values, labels = waves(20, (8,))
    np.savez(nas.folder / "data.npz", x=values, y=labels)
    data = {"train": "data.npz", "task": task, "augment": "none"}
    run = nas.search(data=data, retrain={"graphs": 1} | retrain)
    assert bool(metrics_of(run, "pilot")) == pilot
