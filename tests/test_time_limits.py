"""What a time limit may and may not cut. No test here depends on the machine's speed."""

import numpy as np
import pytest
import yaml
from helpers import result_of, state_of, waves


def search(nas, limit, **keys):
    config = nas.config(search={"time_limit": limit, **keys}, retrain={})
    summary = nas("search", config, "-o", "run", "--threads=1").stdout
    return nas.folder / "run", summary


@pytest.mark.parametrize("limit", ["0.001s", "0.3s", "1s"])
@pytest.mark.parametrize("plain", [True, False])
def test_no_barely_trained_network_is_ranked(nas, limit, plain):
    run, _ = search(nas, limit, plain=plain, graphs=6)
    states = [state_of(path) for path in (run / "checkpoints").glob("*.npz")]
    finished = [state for state in states if state["status"] == "finished"]
    assert "retrain" in {state["phase"] for state in finished}
    assert min(state["step"] for state in finished) >= 30


def test_what_was_cut_is_said(nas):
    run, summary = search(nas, "0.001s", graphs=1000)
    assert yaml.safe_load((run / "config.yaml").read_text())["search"]["graphs"] == 2
    for words in (
        "Augment:    not tried, for want of time",
        "search: 2 of 2 trainings skipped",
        "too short to train the 1000 graphs of search.graphs properly, so the run has 2",
        "left the model only 30 training steps",
    ):
        assert words in summary
    assert "search: 2 of 2 trainings skipped" in (run / "report.html").read_text()
    assert "the plain one, since no other was retrained" in summary


def test_a_large_validation_set_is_sampled(nas):
    x, y = waves(15000, (1, 6))
    np.savez(nas.folder / "data.npz", x=x, y=y)
    search = {"time_limit": "0.001s"}
    config = nas.config(data={"train": "data.npz"}, search=search, retrain={"epochs": 1})
    summary = nas("search", config, "-o", "run").stdout
    valid = result_of(nas.folder / "run")["best"]["valid"]
    assert valid["cases"] == np.sum(valid["confusion"]) == 1002
    assert "only 1002 of the 3000 validation cases were scored" in summary
