"""Sensor logs: windows, gaps, groups and splits."""

import csv
import json
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from helpers import result_of
from writers import text

HEADER = ["time", "subject", "ax", "ay", "activity"]
TIMES = {
    "seconds": lambda t: f"{t / 50:.2f}",
    "epoch nanoseconds": lambda t: 1_700_000_000_000_000_000 + t * 20_000_000,
    "ISO": lambda t: (datetime(2023, 12, 31, 23, 59, 58) + timedelta(0, t / 50)).isoformat() + "Z",
    "German": lambda t: f"{datetime(2024, 2, 28, 23) + timedelta(0, t * 60):%d.%m.%Y %H:%M}",
    "US": lambda t: f"{datetime(2024, 1, 31, 23) + timedelta(0, t * 600):%-m/%-d/%Y %-I:%M %p}",
    "British": lambda t: f"{datetime(2024, 2, 11, 23) + timedelta(0, t * 600):%d/%m/%Y %H:%M}",
    "clock": lambda t: f"{datetime(2024, 1, 1, 9) + timedelta(0, t / 50):%H:%M:%S.%f}",
    "whole seconds": lambda t: t // 50,
}


def log(subjects=4, length=240, time=TIMES["seconds"], gap_at=None):
    """`ax` counts the rows, so a window tells where it came from."""
    rng = np.random.default_rng(0)
    rows = []
    for n in range(subjects * length):
        subject, step = divmod(n, length)
        activity = step // 37 % 2
        clock = time(step + (500 if gap_at and step >= gap_at else 0))
        ay = round(activity * 3 + rng.normal(), 3)
        rows.append([clock, subject + 1, n, ay, ["sit", "walk"][activity]])
    return rows


def write(path, rows):
    path.write_text(text([HEADER, *rows]))


@pytest.mark.parametrize(
    ("time", "window", "stride"),
    [*((time, 25, 7) for time in TIMES), ("ISO", 20, 20), ("ISO", 10, 30)],
)
def test_windows(load, tmp_path, time, window, stride):
    rows = log(time=TIMES[time], gap_at=131)
    write(tmp_path / "a.csv", rows[:500])
    (tmp_path / "b.csv").write_text(text(row[::-1] for row in [HEADER, *rows[500:]]))
    cuts = sorted([500, *range(0, 961, 240), *range(131, 960, 240)])
    stretches = pairwise(cuts)
    starts = [start for a, b in stretches for start in range(a, b - window + 1, stride)]
    loaded = load("*.csv", window=window, stride=stride, group="subject")
    windows = [rows[start : start + window] for start in starts]
    expected = np.float32([[row[2:4] for row in rows] for rows in windows]).transpose(0, 2, 1)
    np.testing.assert_array_equal(loaded.x, expected)
    assert loaded.labels == [Counter(r[4] for r in rows).most_common(1)[0][0] for rows in windows]
    assert loaded.groups == [str(rows[0][1]) for rows in windows]
    assert f"4 gaps in time, {960 - len(np.unique(loaded.x[:, 0]))} rows in no" in loaded.notes


def test_channels_and_time_keys(load, tmp_path):
    write(tmp_path / "a.csv", log(gap_at=131))
    assert load("a.csv", window=20, channels=["AY", 3]).x[1, 1, 0] == 20
    assert len(load("a.csv", window=20).x) == 44
    assert len(load("a.csv", window=20, max_step=60).x) == 48
    assert load("a.csv", window=32, time="none").x.shape == (30, 2, 32)


def test_a_log_without_a_header(load, tmp_path):
    rows = log(1, gap_at=131)
    (tmp_path / "a").write_text(text([r[0], r[3], r[4]] for r in rows))
    assert load("a", window=20).x[:, 0, 0].tolist() == [
        np.float32(rows[start][3]) for start in [*range(0, 120, 20), *range(131, 220, 20)]
    ]


def test_a_time_is_known_by_its_steps_and_labels_may_lie_apart(load, tmp_path):
    rows = log(1, gap_at=131)
    write(tmp_path / "whole", rows)
    (tmp_path / "a").write_text(text([["Zeit", "T"], *([row[0], row[3]] for row in rows)]))
    (tmp_path / "y").write_text(text([row[4]] for row in rows))
    loaded, whole = load("a", window=20, train_labels="y"), load("whole", window=20)
    np.testing.assert_array_equal(loaded.x, whole.x[:, 1:])
    assert loaded.labels == whole.labels


def test_unlabelled_windows_are_counted(load, tmp_path):
    write(tmp_path / "a.csv", [[*r[:4], r[4] * (r[2] >= 51)] for r in log(1)])
    loaded = load("a.csv", window=20)
    assert loaded.x[0, 0, 0] == 60
    assert "3 unlabelled windows left out" in loaded.notes


@pytest.mark.parametrize("seed", range(6))
def test_overlapping_windows_share_no_row_across_splits(load, tmp_path, seed):
    write(tmp_path / "a.csv", log(2, 3000))
    loaded = load("a.csv", window=24, stride=1 + 3 * seed, test=0.2, seed=seed)
    parts = [loaded.in_train, loaded.in_valid, loaded.in_test]
    rows = [set(loaded.x[part, 0].ravel()) for part in parts]
    assert sum(map(len, rows)) == len(set.union(*rows))
    assert [round(len(part) / len(loaded.x), 1) for part in parts[1:]] == [0.2, 0.2]
    assert len(parts[0]) > 0.4 * len(loaded.x)
    assert all({loaded.labels[n] for n in part} == {"sit", "walk"} for part in parts)


def groups_in(loaded):
    return [set(loaded.train_groups), set(loaded.valid_groups), set(loaded.test_groups)]


def test_groups_stay_on_one_side(load, tmp_path):
    write(tmp_path / "a.csv", log(10))
    keys = {"window": 20, "stride": 5, "group": "subject"}
    draws = [groups_in(load("a.csv", **keys, test=0.3, seed=seed)) for seed in range(5)]
    for train, valid, test in draws:
        assert (len(train), len(valid), len(test), len(train | valid | test)) == (5, 2, 3, 10)
    assert len({frozenset(test) for _, _, test in draws}) > 1
    assert groups_in(load("a.csv", **keys, valid=[2.0], test=[10, "03"]))[1:] == [
        {"2"},
        {"3", "10"},
    ]


def test_files_as_groups(load, tmp_path):
    """Each recording holds one class, so a fraction has to take one of each."""
    rows = log(6)
    for n in range(6):
        write(tmp_path / f"r{n}.csv", [[*r[:4], "ab"[n // 3]] for r in rows[n * 240 :][:240]])
    loaded = load("r*.csv", window=20, group="file")
    assert sorted(loaded.labels[n] for n in loaded.in_valid) == ["a"] * 12 + ["b"] * 12
    listed = load("r*.csv", window=20, group="file", valid=["r0", "r5.csv"], test="./r1.csv")
    assert groups_in(listed)[1:] == [{"r0.csv", "r5.csv"}, {"r1.csv"}]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "looks like a log"),
        ({"stride": 5}, "data.stride needs data.window"),
        ({"window": 500}, "lower data.window"),
        ({"window": 20, "channels": ["az"]}, "the columns are: time, subject, ax, ay, activity"),
        ({"window": 20, "group": "subject", "test": [9]}, "'9' is neither a file nor a group"),
        ({"window": 20, "group": "subject", "test": [1], "valid": [1]}, "both list the group 1"),
        ({"window": 20, "group": "subject", "test": [1, 2, 3, 4]}, "no group to train on"),
        ({"window": 20, "group": "subject", "test": "b.csv"}, "the group 1 is in both"),
        ({"window": 20, "group": "file"}, "of 1 group, none can be set aside"),
        ({"window": 20, "train": "*.csv", "test": "b.csv"}, "b.csv is in both"),
        ({"window": 20, "time": "activity"}, "not a time"),
        ({"id": "activity", "label": "subject"}, "line 76: the id 'sit' comes again"),
    ],
)
def test_refusals(nas, keys, words):
    write(nas.folder / "a.csv", log())
    write(nas.folder / "b.csv", log(1))
    message = nas.refusal("check", nas.config(data={"train": "a.csv"} | keys))
    assert words in message
    assert keys or all(f"data.{key}" in message for key in ["window", "stride", "id", "channels"])


def test_scores_by_group_and_predictions_by_window(nas):
    rows = log(5)
    write(nas.folder / "a.csv", rows)
    keys = {"window": 16, "stride": 8, "group": "subject", "channels": ["ay"], "test": [4, 5]}
    run = nas.search(data={"train": "a.csv", **keys})
    best = result_of(run)["best"]
    assert [*best["test"]["groups"]] == ["4", "5"]
    assert len(best["valid"]["groups"]) == 1
    assert sum(s["correct"] for s in best["test"]["groups"].values()) == best["test"]["correct"]
    nas("search", run / "config.yaml", "-o", "again")
    assert result_of(nas.folder / "again")["best"] == best

    write(nas.folder / "held.csv", rows[720:])
    assert json.loads(nas("eval", run, "held.csv").stdout) == best["test"]

    (nas.folder / "new.csv").write_text(text([r[3], r[0]] for r in [HEADER, *rows[720:]]))
    held, new = (
        [*csv.DictReader(nas("predict", run / "best.onnx", name).stdout.splitlines())]
        for name in ["held.csv", "new.csv"]
    )
    assert [int(row["row"]) for row in new] == [*range(1, 226, 8), *range(241, 466, 8)]
    assert [row | {"file": "new.csv"} for row in held] == new
    assert len(nas("predict", run, "new.csv", "--set=data.stride=1").stdout.splitlines()) == 451


def test_a_header_that_begins_with_an_at_sign_is_no_ts_file(nas):
    rows = [["@timestamp", *HEADER[1:]], *log(time=TIMES["ISO"])]
    with open(nas.folder / "log.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    said = nas("check", "log.csv", "--set=data.window=16").stdout
    lines = [line.strip() for line in said.splitlines()]
    assert lines[1:4] == ["time in column '@timestamp'", "without 'subject'", "channels ax ay"]
