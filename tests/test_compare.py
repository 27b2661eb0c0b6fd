"""nas compare."""

import csv
import json
import shutil

import numpy as np
import pytest
from helpers import result_of, waves
from writers import spell, text

BRIEF = {
    "space": {"depth": 1},
    "search": {"graphs": 1, "epochs": 1, "plain": False},
    "retrain": {"epochs": 1, "final_fit": False},
}


def search(nas, name, *settings, **data):
    data = data or {"synthetic": {"shape": [1, 16], "classes": 3, "cases": 60}}
    options = (f"--set={setting}" for setting in settings)
    return nas.search(name, *options, data=data | {"augment": "none"}, **BRIEF)


def compare(nas, *names):
    """The keys that begin the rows, and the rows."""
    rows = list(csv.DictReader(nas("compare", *names).stdout.splitlines()))
    columns = list(rows[0])
    return columns[: columns.index("runs")], rows


def test_seeds_share_a_row(nas):
    results = [result_of(search(nas, f"a{seed}", f"seed={seed}")) for seed in range(3)]
    search(nas, "b", "search.batch_size=8", "data.seed=7")
    keys, (first, second) = compare(nas, "a0", "b", "a1", "a2")
    assert keys == ["search.batch_size"]  # but not retrain.batch_size, which follows it
    assert [(row[keys[0]], row["runs"]) for row in (first, second)] == [("auto", "3"), ("8", "1")]
    figures = {part: [r["best"][part]["accuracy"] for r in results] for part in ("valid", "test")}
    figures |= {size: [r["best"][size] for r in results] for size in ("params", "macs")}
    for name, values in (figures | {"seconds": [r["seconds"] for r in results]}).items():
        assert float(first[f"{name}_mean"]) == pytest.approx(np.mean(values), rel=1e-5)
        assert float(first[f"{name}_sd"]) == pytest.approx(np.std(values, ddof=1), rel=1e-5)
        assert second[f"{name}_sd"] == ""


def test_what_auto_came_to_makes_no_column(nas):
    search(nas, "signal")
    search(nas, "image", "data.synthetic.shape=[1, 4, 4]")
    assert "sep3" in (nas.folder / "image/config.yaml").read_text()
    assert compare(nas, "signal", "image")[0] == ["data.synthetic.shape"]
    nas("search", "signal/config.yaml", "-o", "again", "--set=seed=1")
    keys, (row,) = compare(nas, "signal", "again")
    assert (keys, row["runs"]) == ([], "2")
    search(nas, "random", "search.method=random")
    assert [row["search.method"] for row in compare(nas, "signal", "random")[1]] == [
        "auto",
        "random",
    ]


def test_text_stays_text_and_tasks_keep_their_scores(nas):
    x, y = waves(30, (4,))
    rows = ([*spell(values), label, label / 7] for values, label in zip(x, y, strict=True))
    (nas.folder / "t").write_text(text([[*"abcd", "=1+1", '"x, y"'], *rows]))
    search(nas, "classes", train="t", label="=1+1")
    run = search(nas, "numbers", train="t", label="x, y")
    keys, rows = compare(nas, "classes", "numbers")
    assert keys == ["data.label"]
    assert [(r["data.label"], r["score"]) for r in rows] == [
        ("'=1+1", "accuracy"),
        ("x, y", "rmse"),
    ]
    assert float(rows[1]["valid_mean"]) == pytest.approx(
        result_of(run)["best"]["valid"]["rmse"], rel=1e-5
    )
    assert rows[1]["test_mean"] == ""


def test_unsound_folders_are_named_and_left_out(nas):
    good = search(nas, "good")
    result = result_of(good)
    changes = {
        "running": ("result.json", json.dumps(result | {"status": "running", "best": None})),
        "failed": ("result.json", json.dumps(result | {"status": "failed", "error": "no room"})),
        "hollow": ("result.json", json.dumps(result | {"best": {}})),
        "cut": ("result.json", json.dumps(result)[:90]),
        "edited": ("config.yaml", (good / "config.yaml").read_text() + "# more\n"),
    }
    for name, (file, content) in changes.items():
        (shutil.copytree(good, nas.folder / name) / file).write_text(content)
    bad = [*changes, "absent", "./good"]
    done = nas("compare", "good", *bad)
    assert done.stdout == nas("compare", "good").stdout
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        f"leaving out {name}" for name in bad
    ]
    assert "no finished run" in nas.refusal("compare", "running")
    assert "compare needs" in nas.refusal("compare")


def test_runs_that_list_the_same_groups_share_a_row(nas):
    rows = (f"{n % 3},{n % 4},{n % 7},{n % 5}\n" for n in range(48))
    (nas.folder / "cases.csv").write_text("label,who,a,b\n" + "".join(rows))
    for seed in range(2):
        search(nas, f"a{seed}", f"seed={seed}", train="cases.csv", group="who", test=[3])
    keys, (row,) = compare(nas, "a0", "a1")
    assert (keys, row["runs"]) == ([], "2")
