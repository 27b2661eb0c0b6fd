"""data.group as the name of an array in a NumPy archive."""

import json

import numpy as np
import pytest
from helpers import result_of, waves

SUBJECTS = np.arange(90) // 9
SPELLINGS = {
    "integers": (SUBJECTS.astype("i2"), str),
    "whole floats": (SUBJECTS.astype("f4"), str),
    "fractions": (SUBJECTS + 0.5, "{}.5".format),
    "a column": (SUBJECTS[:, None], str),
    "strings": (np.char.add("é", SUBJECTS.astype(str)), "é{}".format),
    "bytes": (np.char.add("s", SUBJECTS.astype(str)).astype("S"), "s{}".format),
}


def save(nas, **arrays):
    x, y = waves(120)
    parts = {"x_train": x[:90], "y_train": y[:90], "x_test": x[90:], "y_test": y[90:]}
    np.savez(nas.folder / "a.npz", **parts, **arrays)
    return "a.npz"


@pytest.mark.parametrize("kind", SPELLINGS)
def test_groups_of_any_type_stay_on_one_side(nas, load, kind):
    array, name_of = SPELLINGS[kind]
    loaded = load(save(nas, subject_train=array), group="subject_train")
    assert loaded.groups == [*map(name_of, SUBJECTS)]
    train, valid = set(loaded.train_groups), set(loaded.valid_groups)
    assert (len(train), len(valid), len(train | valid)) == (8, 2, 10)
    listed = load("a.npz", group="subject_train", valid=[name_of(3)], test=[name_of(7)])
    assert listed.valid_groups + listed.test_groups == [name_of(3)] * 9 + [name_of(7)] * 9


@pytest.mark.parametrize(
    ("key", "train", "test"),
    [
        ("subject_train", "subject_train", "subject_test"),
        ("subject", "subject_train", "subject_test"),
        ("train_who", "train_who", "test_who"),
        ("who", "who", "who_test"),
    ],
)
def test_the_twin_is_found_by_name(nas, load, key, train, test):
    archive = save(nas, **{train: SUBJECTS, test: 10 + SUBJECTS[:30]})
    assert set(load(archive, group=key).test_groups) == {"10", "11", "12", "13"}


def test_without_a_twin_the_test_cases_have_no_groups(nas, load):
    loaded = load(save(nas, subject_train=SUBJECTS), group="subject_train")
    assert (len(loaded.in_test), loaded.test_groups) == (30, [])


def test_scores_name_the_groups(nas):
    archive = save(nas, who_train=SUBJECTS, who_test=np.repeat(["bob", "ann"], 15))
    run = nas.search(data={"train": archive, "group": "who_train", "augment": "none"})
    test = result_of(run)["best"]["test"]
    assert [*test["groups"]] == ["ann", "bob"]
    assert json.loads(nas("eval", run, archive).stdout)["groups"] == test["groups"]
    np.save(nas.folder / "new.npy", waves(4)[0])
    assert len(nas("predict", run, "new.npy").stdout.splitlines()) == 5


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"person": SUBJECTS}, "which is none of its arrays: x_train, y_train, x_test"),
        ({"who_train": SUBJECTS[1:]}, "who_train: it has the shape [89], and needs one group"),
        ({"who_train": np.c_[SUBJECTS, SUBJECTS]}, "it has the shape [90, 2]"),
        ({"who_train": SUBJECTS, "who_test": SUBJECTS}, "who_test: it has the shape [90]"),
        ({"who_train": np.r_[1, np.nan, SUBJECTS[2:]]}, "index 1: the group is missing"),
    ],
)
def test_refusals(nas, arrays, words):
    assert words in nas.refusal("check", save(nas, **arrays), "--set=data.group=who_train")


def test_a_group_on_both_sides_of_an_archive_is_warned_of(nas):
    archive = save(nas, who_train=SUBJECTS, who_test=9 + SUBJECTS[:30])
    said = nas("check", archive, "--set=data.group=who_train").stderr
    assert "the group 9 of data.test is in data.train too" in said
    archive = save(nas, who_train=SUBJECTS, who_test=10 + SUBJECTS[:30])
    assert nas("check", archive, "--set=data.group=who_train").stderr == ""


def test_check_hints_at_an_array_that_looks_like_groups(nas):
    others = {"weights": SUBJECTS + 0.25, "index": np.arange(90), "rate": np.full(90, 50)}
    others |= {"names": np.array([*"abc"]), "scalar": np.array(3)}
    assert "data.group" not in nas("check", save(nas, **others)).stdout
    archive = save(nas, **others, subject_train=SUBJECTS)
    assert "set data.group: subject_train" in nas("check", archive).stdout
    assert "data.group" not in nas("check", archive, "--set=data.group=subject_train").stdout


@pytest.mark.parametrize(
    ("name", "array"), [("har", "subject"), ("mitbih", "record"), ("bearings", "rpm")]
)
def test_real_archives(nas, shared, name, array):
    path = shared / f"suites/tasks/{name}.npz"
    done = nas("check", path, f"--set=data.group={array}_train")
    counts = {
        line.split()[2]: int(line.split("(")[1].split(")")[0])
        for line in done.stdout.splitlines()
        if line.startswith("Groups in")
    }
    with np.load(path) as arrays:
        assert counts["train"] + counts["valid"] == len(set(arrays[f"{array}_train"]))
        assert counts["test"] == len(set(arrays[f"{array}_test"]))
    assert done.stderr == ""
