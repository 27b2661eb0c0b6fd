"""Whole runs: what they write, what they depend on, and what they refuse."""

import json

import numpy as np
import pytest
from conftest import QUICK
from helpers import cell, files_in, metrics_of, model_of, result_of, table, waves


def test_a_run_learns_and_reports(nas):
    done = nas("search", nas.config(retrain={"graphs": 1, "epochs": 30}), "-o", "run")
    run = nas.folder / "run"
    result = result_of(run)
    best, graphs = result["best"], result["graphs"]
    assert (result["format"], result["status"], result["device"]) == (1, "finished", "cpu")
    assert result["seconds"] == pytest.approx(sum(result["phase_seconds"].values()), abs=0.01)
    assert best["test"]["accuracy"] > 0.9
    assert [graph["id"] for graph in graphs] == [0, 1, 2]
    assert sorted(graph["status"] for graph in graphs) == ["retrained", "retrained", "searched"]
    retrained = [graph["valid"] for graph in graphs if graph["status"] == "retrained"]
    assert np.trace(best["valid"].pop("confusion")) == best["valid"]["correct"]
    leader = max(retrained, key=lambda score: (score["accuracy"], -score["loss"]))
    assert best["valid"].keys() - leader.keys() == {"interval", "trivial", "by_class"}
    assert {key: best["valid"][key] for key in leader} == leader
    for words in ("Test:", f"{best['params']:,} parameters", "run/best.onnx", "optimistic"):
        assert words in done.stdout
    assert "Diverged" not in done.stdout
    assert "epoch 30/30" in done.stderr

    lines = metrics_of(run)
    counts = {"augment": 4 * 15, "search": 2 * 3, "retrain": 2 * 30}
    counts["final"] = 30 * len(best["ensemble"])
    assert [line["phase"] for line in lines] == [p for p, n in counts.items() for _ in range(n)]
    last = lines[counts["augment"] + 2]
    assert last["probabilities"] == graphs[1]["probabilities"]
    for shares in last["probabilities"].values():
        assert sum(shares.values()) == pytest.approx(1, abs=1e-5)


def test_the_most_probable_candidates_are_kept(nas):
    run = nas.search(search=QUICK["search"] | {"plain": False}, space={"depth": 3})
    (network,) = json.loads((run / "best.json").read_text())["networks"]
    (graph,) = (graph for graph in result_of(run)["graphs"] if graph["id"] == network["graph"])
    chosen = {"head": network["head"]} | {
        f"{cell['id']}.{side}.{step}": name
        for cell in network["cells"]
        for side in ("left", "right")
        for step, name in enumerate(cell[side]["chain"])
    }
    assert len(graph["probabilities"]) > 5
    for site, shares in graph["probabilities"].items():
        assert chosen[site] == max(shares, key=shares.get)


@pytest.mark.parametrize(("length", "last"), [(20, "conv9d2"), (38, "conv9"), (160, "conv9d2")])
def test_the_plain_graph_dilates_where_it_has_20_samples(nas, length, last):
    run = nas.search(data={"synthetic": {"shape": [1, length], "cases": 20}})
    plain = json.loads((run / "checkpoints/study.json").read_text())["graphs"][0]
    steps = [step for cell in plain["cells"] for step in cell["left"]["chain"]]
    assert [step for step in steps if "conv" in step] == ["conv9"] * 3 + [last] * 2


def test_the_test_file_steers_nothing(nas):
    (nas.folder / "train.tsv").write_text(table(*waves(50)))
    x, y = waves(40, seed=1)
    runs = []
    for name, text in {"a": table(x, y), "b": table(1000 * x[:9], y[:9] + 1)}.items():
        (nas.folder / "test.tsv").write_text(text)
        runs.append(nas.search(name, data={"train": "train.tsv", "test": "test.tsv"}))
    without = nas.search("c", data={"train": "train.tsv"})
    assert model_of(runs[0]) == model_of(runs[1]) == model_of(without)
    assert [result_of(run)["best"]["test"]["cases"] for run in runs] == [40, 9]
    assert "test" not in result_of(without)["best"]


def test_a_test_loss_that_is_not_finite_is_pointed_out(nas):
    x, y = waves(60)
    (nas.folder / "train.tsv").write_text(table(x[:50] / 1000, y[:50]))
    (nas.folder / "test.tsv").write_text(table(x[50:] * 1e36, y[50:]))
    config = nas.config(data={"train": "train.tsv", "test": "test.tsv"})
    assert "test loss is not finite" in nas("search", config, "-o", "run", "--quiet").stderr
    assert result_of(nas.folder / "run")["best"]["test"]["loss"] is None


def test_classic_graphs_of_depth_15_finish(nas):
    data = {"synthetic": {"shape": [1, 10], "classes": 2, "cases": 20}}
    for seed in range(100):
        space, search = {"preset": "classic", "depth": 15}, {"graphs": 1, "epochs": 2}
        run = nas.search(f"run{seed}", seed=seed, data=data, space=space, search=search)
        (network,) = json.loads((run / "best.json").read_text())["networks"]
        assert (network["cells"][-1]["channels"], network["cells"][-1]["size"]) == (1, [2])


def test_a_graph_that_diverges_is_never_chosen(nas):
    wild = {"optimizer": "sgd", "lr": 1e30, "clip": 0, "schedule": "constant"}
    tame = {"optimizer": "adamw", "lr": 0.01}
    search = QUICK["search"] | {"weights": wild}
    config = nas.config(search=search, retrain={"epochs": 2, "weights": tame})
    assert "2 of 3 graphs" in nas("search", config, "-o", "run").stdout
    result = result_of(nas.folder / "run")
    assert [graph["status"] for graph in result["graphs"]] == ["retrained", "failed", "failed"]
    assert "diverged" in result["graphs"][1]["error"]
    assert result["best"]["graph"] == 0

    done = nas("search", nas.config(search=search), "-o", "all", status=1)
    exported = nas.refusal("export", "all", "--format", "json")
    for message in (done.stderr, exported, nas("resume", "all", status=1).stderr):
        assert "every graph diverged" in message
        assert "start a new search" in message
        assert "nas resume" not in message
    assert result_of(nas.folder / "all")["status"] == "failed"
    assert not (nas.folder / "all/best.onnx").exists()


def test_nothing_is_overwritten(nas):
    nas.search()
    (nas.folder / "mine").mkdir()
    (nas.folder / "mine/result.json").write_text("mine")
    before = files_in(nas.folder)
    assert "already holds a run" in nas.refusal(
        "search", "config.yaml", "-o", "run", "--set=seed=1"
    )
    assert "overwrite mine/result.json" in nas.refusal("search", "config.yaml", "-o", "mine")
    assert "not a folder" in nas.refusal("search", "config.yaml", "-o", "config.yaml")
    assert files_in(nas.folder) == before


def test_default_folders_count_up(nas):
    for _ in range(2):
        assert nas("search", nas.config("ecg.yaml"), "--quiet").stderr == ""
    assert sorted(path.name for path in (nas.folder / "runs").iterdir()) == ["ecg", "ecg-2"]


def test_export(nas):
    description, model = model_of(nas.search())
    assert nas("export", "run", "--format", "json").stdout.encode() == description
    nas("export", "run", "-o", "m.onnx")
    assert (nas.folder / "m.onnx").read_bytes() == model
    assert "json, onnx" in nas.refusal("export", "run", "-o", "m.txt")
    (nas.folder / "run/best.onnx").write_bytes(model[: len(model) // 2])
    assert "best.onnx" in nas.refusal("export", "run", "-o", "m.onnx")
    assert (nas.folder / "m.onnx").read_bytes() == model


def test_export_spares_the_files_of_runs(nas):
    description, _ = model_of(nas.search())
    nas.search("other")
    (nas.folder / "link").symlink_to("run/config.yaml")
    (nas.folder / "shortcut").symlink_to("run/checkpoints")
    before = files_in(nas.folder)
    own = [path for path in before if path.name != "config.yaml" or path.parent != nas.folder]
    for path in [*own, "run/checkpoints/../result.json", "shortcut/search-9.npz"]:
        name = "onnx" if str(path).endswith(".onnx") else "json"
        assert "belongs to a run" in nas.refusal("export", "run", "--format", name, "-o", path)
    assert files_in(nas.folder) == before
    for path in ("run/mine.json", "result.json"):
        nas("export", "run", "-o", path)
        assert (nas.folder / path).read_bytes() == description


def test_the_format_must_suit_the_extension(nas):
    _, model = model_of(nas.search())
    for name, path in (("json", "m.onnx"), ("onnx", "m.JSON")):
        assert "contradicts" in nas.refusal("export", "run", "--format", name, "-o", path)
        assert not (nas.folder / path).exists()
    nas("export", "run", "--format", "onnx", "-o", "m.bin")
    assert (nas.folder / "m.bin").read_bytes() == model


def test_bench_counts_a_graph_worked_by_hand(nas):
    cells = [cell("a", 5, [24], ["in", ["conv3", "sep5"], "norm"], ["in", "conv1"])]
    line = json.loads(nas("bench", nas.config(space={"cells": cells}), "--steps", 2).stdout)
    conv3, sep5, conv1, norm, head = 3 * 2 * 5 + 5, 5 * 2 + 2 * 5 + 5, 2 * 5 + 5, 2 * 5, 5 * 3 + 3
    assert (line["weights"], line["logits"]) == (conv3 + sep5 + conv1 + norm + head, 4)
    assert line["step_ms"] > 0
    assert line["peak_rss_mb"] > 0


@pytest.mark.parametrize(
    ("name", "weights", "logits"),
    [("tiny", 49974, 340), ("signal", 886954, 154), ("image", 769306, 124)],
)
def test_bench_counts(nas, shared, name, weights, logits):
    config = shared.absolute() / f"bench/{name}.yaml"
    line = json.loads(nas("bench", config, "--steps=1", "--set=search.batch_size=2").stdout)
    assert (line["weights"], line["logits"]) == (weights, logits)
