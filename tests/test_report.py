"""report.html and the DOT export say what the run's files say, and keep users' text as text."""

import csv
import json
import re
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import onnxruntime
import pytest
from helpers import files_in, outputs_of, result_of, table, waves

LABELS = ['</svg><script>"a" & \\N', "it's \x1b[31mred", "größe"]
SHOWN = sorted(label.replace("\x1b", "?") for label in LABELS)
SHORT = {
    "threads": 1,
    "search": {"graphs": 2, "epochs": 2, "plain": False},
    "retrain": {"graphs": 1, "epochs": 2, "final_fit": False},
    "checkpoint": {"every": "0s"},
}
DATA = {"train": "<i>t.csv", "augment": "none"}
SEARCH = ("search", "config.yaml", "-o", "run", "--quiet")


@pytest.fixture
def data(nas):
    values, classes = waves(90)
    with open(nas.folder / DATA["train"], "w", newline="") as file:
        rows = ([LABELS[k], *row] for k, row in zip(classes, values, strict=True))
        csv.writer(file).writerows(rows)
    nas.config(data=DATA, **SHORT)


def page_of(run):
    """The page is also XML, so a strict parser finds any text that has become markup."""
    return ElementTree.parse(run / "report.html").getroot()


def texts(element, path):
    return ["".join(found.itertext()) for found in element.iterfind(path)]


def confusion_of(page, names):
    counts = np.zeros((len(names), len(names)), int)
    for title in texts(page, ".//rect/title"):
        truth, prediction, count = re.match(r"(.*) taken for (.*): (\d+)", title).groups()
        counts[names.index(truth), names.index(prediction)] = count
    return counts.tolist()


def steps_of(network):
    sides = (cell[side] for cell in network["cells"] for side in ("left", "right"))
    return [step for side in sides for step in side["chain"]] + [network["head"], "linear"]


def test_the_page_holds_the_run(nas, data):
    run = nas.search(data=DATA | {"test": 0.3}, **SHORT)
    page, result = page_of(run), result_of(run)
    assert not {"script", "link", "img", "a"} & {element.tag for element in page.iter()}
    assert not re.search(
        r"https?:|url\(|@import|\bnan\b|\binf\b", (run / "report.html").read_text()
    )
    assert texts(page, ".//h1") == ["Search on <i>t.csv"]
    assert texts(page, ".//pre") == [(run / "config.yaml").read_text()]
    assert f"{result['best']['test']['accuracy']:.2%}" in texts(page, ".//b")

    best = json.loads((run / "best.json").read_text())
    (network,) = best["networks"]
    drawn = texts(page, ".//svg[@class='network']/text")
    assert [text for text in drawn if " " not in text] == steps_of(network)
    for cell in network["cells"]:
        assert f"+ {cell['id']} {cell['channels']}\N{MULTIPLICATION SIGN}{cell['size'][0]}" in drawn

    names = [label.replace("\x1b", "?") for label in best["classes"]]
    assert sorted(names) == SHOWN
    assert confusion_of(page, names) == result["best"]["test"]["confusion"]

    (graph,) = (graph for graph in result["graphs"] if graph["id"] == network["graph"])
    charts = page.find(".//details").findall(".//figure")
    ensembles = {chart.findtext("figcaption").strip(): texts(chart, ".//text") for chart in charts}
    for name, probabilities in graph["probabilities"].items():
        leader = max(probabilities, key=probabilities.get)
        assert f"{leader} {probabilities[leader]:.0%}" == ensembles[name][0]
    assert len(page.findall(".//circle")) == 2 * len(result["graphs"])
    assert texts(page, ".//h3") == ["Search", "Retraining"]


def test_perfect_scores_lie_at_the_top_of_their_chart(nas, data):
    nas(*SEARCH)
    result = result_of(nas.folder / "run")
    for graph in result["graphs"]:
        graph["valid"] |= {"accuracy": 1, "correct": graph["valid"]["cases"]}
    (nas.folder / "run/result.json").write_text(json.dumps(result))
    nas("report", "run")
    chart = page_of(nas.folder / "run").find(".//circle/..")
    heights = [float(point.get("cy")) for point in chart.iter("circle")]
    assert max(heights) < 0.15 * float(chart.get("viewBox").split()[3])


def test_predicted_against_true(nas):
    values, classes = waves(60)
    targets = classes + np.linspace(0, 0.5, 60, dtype=np.float32)
    (nas.folder / "test.tsv").write_text(table(values, targets))
    (nas.folder / "t.tsv").write_text(table(waves(60, seed=1)[0], targets))
    data = {"train": "t.tsv", "test": "test.tsv", "label": "first", "augment": "none"}
    run = nas.search(data=data | {"task": "regression"}, **SHORT)
    (examples,) = result_of(run)["best"]["test"]["examples"]
    (wanted,) = onnxruntime.InferenceSession(run / "best.onnx").run(
        None, {"input": values[:, None]}
    )
    np.testing.assert_allclose(examples["true"], targets, atol=1e-6)
    np.testing.assert_allclose(examples["predicted"], wanted[:, 0], atol=1e-4)
    points = page_of(run).findall(".//circle[@class='case']")
    for axis, key, sign in (("cx", "true", 1), ("cy", "predicted", -1)):
        places = [sign * float(point.get(axis)) for point in points]
        assert np.corrcoef(places, examples[key])[0, 1] > 0.999


@pytest.mark.parametrize("checkpoint", ["retrain-", "final-"])
def test_the_mistakes_of_an_unfinished_run(nas, faults, checkpoint):
    """They are those of the validation cases, and from before the final fit has seen these."""
    values, classes = waves(120)
    for name, part in {"t": slice(60), "v": slice(60, 100), "test": slice(100, None)}.items():
        (nas.folder / name).write_text(table(values[part], classes[part]))
    data = {"train": "t", "valid": "v", "test": "test", "augment": "none"}
    nas.config(data=data, **SHORT | {"retrain": {"graphs": 1, "epochs": 4, "final_fit": True}})
    assert nas.attempt(*SEARCH, variables=faults("term", 1, checkpoint))[0] == 128 + signal.SIGTERM
    nas("report", "run")
    page = page_of(nas.folder / "run")
    assert any("40 validation cases, by the best network so far" in p for p in texts(page, ".//p"))

    (network,) = json.loads(nas("export", "run", "--format=json").stdout)["networks"]
    retrained = ["--graph", network["graph"]] if checkpoint == "final-" else []
    nas("export", "run", "-o", "model.onnx", *retrained)
    session = onnxruntime.InferenceSession(nas.folder / "model.onnx")
    (probabilities,) = session.run(None, {"input": values[60:100, None]})
    counts = np.zeros((3, 3), int)
    np.add.at(counts, (classes[60:100], probabilities.argmax(1)), 1)
    assert confusion_of(page, ["0", "1", "2"]) == counts.tolist()


def test_an_unfinished_run_and_then_a_finished_one(nas, data, faults):
    run = nas.folder / "run"
    status, _ = nas.attempt(*SEARCH, variables=faults("term", 1, "search-2"))
    assert status == 128 + signal.SIGTERM
    before = files_in(run)
    assert nas("report", "run").stdout == "run/report.html\n"
    assert files_in(run).items() - before.items() == {
        (run / "report.html", (run / "report.html").read_bytes())
    }
    (network,) = json.loads(nas("export", "run", "--format=json").stdout)["networks"]
    page = page_of(run)
    assert "has not finished" in texts(page, ".//p[@class='notice']")[0]
    assert texts(page, ".//summary")[0] == f"Graph {network['graph']}, the best so far"
    assert "This comes once a network is being retrained." in texts(page, ".//p")

    away = (nas.folder / DATA["train"]).rename(nas.folder / "away.csv")
    assert "will show no network" in nas("report", "run").stderr
    assert texts(page_of(run), ".//h3") == ["Search"]

    nas("resume", "run", "--set", f"data.train={away}")
    away.unlink()
    finished = (run / "report.html").read_bytes()
    assert b"has not finished" not in finished
    for command in ("report", "resume"):
        (run / "report.html").write_bytes(finished[:-9])
        nas(command, "run")
        assert (run / "report.html").read_bytes() == finished


@pytest.mark.parametrize(("kind", "status"), [("full", 1), ("kill", -signal.SIGKILL)])
def test_a_fault_in_writing_it_costs_nothing(nas, data, faults, kind, status):
    run = nas.folder / "run"
    match = f"write {run}/report.html"
    assert nas.attempt(*SEARCH, variables=faults(kind, 1, match))[0] == status
    assert not (run / "report.html").exists()
    outputs = outputs_of(run)
    assert "already finished" in nas("resume", "run").stdout
    assert (outputs_of(run), list(run.glob("*.partial"))) == (outputs, [])
    assert "Confusion matrix" in texts(page_of(run), ".//h2")


def test_nobody_overwrites_a_report(nas, data):
    nas(*SEARCH)
    assert "belongs to a run" in nas.refusal(
        "export", "run", "--format=dot", "-o", "run/report.html"
    )
    (nas.folder / "report.html").write_text("mine")
    (nas.folder / "config.yaml").rename(nas.folder / "c.yaml")
    assert "would overwrite ./report.html" in nas.refusal("search", "c.yaml", "-o", ".")
    assert "not a run folder" in nas.refusal("report", ".")


@pytest.mark.skipif(not shutil.which("dot"), reason="skipped: Graphviz is not installed")
def test_graphviz_draws_the_network(nas, data):
    nas(*SEARCH)
    nas("export", "run", "-o", "best.dot")
    done = subprocess.run(
        ["dot", "-Tjson", nas.folder / "best.dot"], capture_output=True, check=True
    )
    assert done.stderr == b""
    graph = json.loads(done.stdout)
    names = [node["name"] for node in graph["objects"]]
    drawn = {
        node["name"]: [item["text"] for item in node["_ldraw_"] if "text" in item]
        for node in graph["objects"]
    }
    edges = {(names[edge["tail"]], names[edge["head"]]) for edge in graph["edges"]}
    (network,) = json.loads((nas.folder / "run/best.json").read_text())["networks"]
    for cell in network["cells"]:
        own = f"{network['graph']}.{cell['id']}"
        for side in ("left", "right"):
            source, chain = cell[side]["from"], cell[side]["chain"]
            source = "input" if source == "in" else f"{network['graph']}.{source}"
            step = f"{own}.{side}"
            assert ({(source, step), (step, own)} if chain else {(source, own)}) <= edges
            assert drawn.get(step, []) == chain
    assert all(label in " ".join(drawn["output"]) for label in SHOWN)
