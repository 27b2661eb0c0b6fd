"""Interrupted runs end in the same bytes as whole ones."""

import shutil
import signal
import subprocess
import time
import zipfile

import numpy as np
import pytest
import yaml
from conftest import QUICK, ROOT
from helpers import files_in, model_of, result_of, table, waves

LONG = {
    "data": QUICK["data"] | {"augment": "none"},
    "search": {"graphs": 2, "epochs": 40, "batch_size": 16},
    "retrain": {"graphs": 1, "epochs": 60, "final_fit": False},
    "checkpoint": {"every": "0s"},
}


def start_until(nas, checkpoint, *arguments, launcher=()):
    """Returns the process, frozen, soon after it has written a checkpoint."""
    process = subprocess.Popen([*launcher, *nas.command(*arguments, "--quiet")], cwd=nas.folder)
    while not list(nas.folder.glob(f"run/checkpoints/{checkpoint}")):
        assert process.poll() is None
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)
    return process


def stop(process, number):
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    return process.wait()


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopped_in_each_phase(nas, number, threads):
    whole = nas.search("whole", threads=threads, **LONG)
    status = -number if number == signal.SIGKILL else 128 + number
    process = start_until(nas, "search-*.npz", "search", "config.yaml", "-o", "run")
    assert "in use" in nas.refusal("resume", "run")
    assert stop(process, number) == status
    assert result_of(nas.folder / "run")["status"] == "running"
    assert stop(start_until(nas, "retrain-*.npz", "resume", "run"), number) == status
    nas("resume", "run")
    run = nas.folder / "run"
    assert model_of(run) == model_of(whole)
    assert (run / "metrics.jsonl").read_text() == (whole / "metrics.jsonl").read_text()

    before = files_in(run)
    assert "already finished" in nas("resume", "run").stdout
    assert files_in(run) == before


def test_a_hangup_stops_a_run_unless_it_is_ignored(nas):
    arguments = ("search", nas.config(**LONG), "-o", "run")
    process = start_until(nas, "search-*.npz", *arguments, launcher=["env", "--default-signal=HUP"])
    assert stop(process, signal.SIGHUP) == 128 + signal.SIGHUP
    assert result_of(nas.folder / "run")["status"] == "running"
    process = start_until(nas, "retrain-*.npz", "resume", "run", launcher=["nohup"])
    assert stop(process, signal.SIGHUP) == 0
    assert result_of(nas.folder / "run")["status"] == "finished"


def test_what_must_not_change(nas):
    data = nas.folder / "t.tsv"
    data.write_text(table(*waves(60)))
    config = nas.config(**LONG | {"data": {"train": "t.tsv", "augment": "none"}})
    stop(start_until(nas, "search-1.npz", "search", config, "-o", "run"), signal.SIGTERM)
    assert "cannot change" in nas.refusal("resume", "run", "--set", "search.epochs=3")

    data.rename(nas.folder / "moved.tsv")
    data.write_text(table(*waves(60, seed=1)))
    assert "data has changed" in nas.refusal("resume", "run")

    study = nas.folder / "run/checkpoints/study.json"
    study.unlink()
    assert "data has changed" in nas.refusal("resume", "run")
    nas("resume", "run", "--set", "data.train=moved.tsv")
    whole = nas.search("whole", **LONG | {"data": {"train": "moved.tsv", "augment": "none"}})
    assert model_of(nas.folder / "run") == model_of(whole)


@pytest.mark.parametrize("stored", sorted(ROOT.glob("tests/stored/*/unfinished")), ids=str)
def test_unfinished_runs_of_every_format_still_resume(nas, stored):
    run = shutil.copytree(stored, nas.folder / "run")
    earlier = (run / "metrics.jsonl").read_text().splitlines()
    nas("export", "run", "-o", "early.onnx")
    assert "damaged" not in nas("resume", "run").stderr
    assert result_of(run)["best"]["test"]["accuracy"] > 0.8
    assert set(earlier) < set((run / "metrics.jsonl").read_text().splitlines())


def test_a_stored_run_keeps_the_schedule_that_it_began_with(nas):
    """The first release had ended two trials, on a plain network that did not pool its input."""
    run = shutil.copytree(ROOT / "tests/stored/format-1/long-signal", nas.folder / "run")
    trial = (run / "checkpoints/augment-0.npz").read_bytes()
    assert "damaged" not in nas("resume", "run").stderr
    assert (run / "checkpoints/augment-0.npz").read_bytes() == trial
    assert result_of(run)["status"] == "finished"


@pytest.mark.parametrize("stored", sorted(ROOT.glob("tests/stored/*/finished")), ids=str)
def test_finished_runs_of_every_format_still_open(nas, stored):
    run = shutil.copytree(stored, nas.folder / "run")
    assert "already finished" in nas("resume", "run").stdout
    nas("export", "run", "-o", "out.onnx")
    assert (nas.folder / "out.onnx").read_bytes() == (stored / "best.onnx").read_bytes()
    (nas.folder / "new.csv").write_text(",".join(["0", "9"] * 32) + "\n")
    assert nas("predict", "run", "new.csv").stdout.startswith("prediction,")
    for arguments in ("report", "run"), *(("export", "run", "-o", f"m.{x}") for x in ("c", "py")):
        nas(*arguments)
    (run / "best.onnx").unlink()
    assert "npz is damaged" not in nas("resume", "run").stderr
    assert (run / "metrics.jsonl").read_text() == (stored / "metrics.jsonl").read_text()
    assert result_of(run)["best"]["test"]["accuracy"] > 0.8


@pytest.mark.parametrize("name", ["result.json", "best.json", "checkpoints/study.json"])
def test_a_newer_format_is_refused(nas, name):
    run = nas.search()
    (run / name).write_text('{"format": 999}')
    (run / "best.onnx").unlink()
    before = files_in(run)
    for arguments in (["resume", "run"], ["export", "run", "--format", "json"]):
        assert f"{name} has format 999, from a newer nas" in nas.refusal(*arguments)
    assert files_in(run) == before


def test_a_checkpoint_of_a_newer_format_is_refused(nas):
    run = nas.search()
    (run / "result.json").unlink()
    with zipfile.ZipFile(run / "checkpoints/search-1.npz", "w") as archive:
        archive.writestr("state.json", '{"format": 999}')
    before = files_in(run)
    assert "search-1.npz has format 999, from a newer nas" in nas.refusal("resume", "run")
    assert files_in(run) == before


def test_the_checkpoints_of_another_run_are_never_taken_up(nas):
    run, other = nas.search(), nas.search("other", "--set=search.weights.lr=0.02")
    (run / "result.json").unlink()
    shutil.copy(other / "checkpoints/search-1.npz", run / "checkpoints")
    shutil.copytree(other / "checkpoints", nas.folder / "new/checkpoints")
    (nas.folder / "new/checkpoints/study.json").unlink()
    before = files_in(nas.folder)
    assert "new/checkpoints is not empty" in nas.refusal("search", "config.yaml", "-o", "new")
    assert "search-1.npz was written for another config" in nas.refusal("resume", "run")
    assert files_in(nas.folder) == before


def test_the_parts_of_an_archive_follow_it(nas):
    def save(name, **counts):
        arrays = {}
        for seed, (part, count) in enumerate(counts.items()):
            arrays[f"x_{part}"], arrays[f"y_{part}"] = waves(count, seed=seed)
        np.savez(nas.folder / name, **arrays)

    save("a.npz", train=40, valid=12, test=15)
    run = nas.search(data={"train": "a.npz"})
    stored = yaml.safe_load((run / "config.yaml").read_text())["data"]
    assert stored["valid"] == stored["test"] == "auto"

    save("b.npz", train=40, valid=9, test=21)
    nas("search", "run/config.yaml", "-o", "other", "--set", "data.train=b.npz")
    best = result_of(nas.folder / "other")["best"]
    assert (best["valid"]["cases"], best["test"]["cases"]) == (9, 21)

    model = model_of(run)
    (run / "best.onnx").unlink()
    (nas.folder / "a.npz").rename(nas.folder / "moved.npz")
    nas("resume", "run", "--set", "data.train=moved.npz")
    assert model_of(run) == model


def edit_config(run, key, value):
    config = section = yaml.safe_load((run / "config.yaml").read_text())
    *sections, name = key.split(".")
    for inner in sections:
        section = section[inner]
    section[name] = value
    (run / "config.yaml").write_text(yaml.safe_dump(config))


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("seed", 1),
        ("retrain.epochs", 2),
        ("retrain.weights.lr", 0.0100001),
        ("search.plain", False),
        ("space.ensembles.conv", ["conv3"]),
        ("data.shape", [1, 7]),
    ],
)
def test_an_edited_config_is_refused(nas, key, value, finished):
    run = nas.search()
    if not finished:
        (run / "result.json").unlink()
    edit_config(run, key, value)
    before = files_in(run)
    assert f"config.yaml: {key} cannot change" in nas.refusal("resume", "run")
    assert files_in(run) == before


def test_a_config_that_is_removed_is_written_again(nas):
    run = nas.search("run", f"--set=search.warmup={0.1 + 0.2}")
    model, config = model_of(run), (run / "config.yaml").read_bytes()
    edit_config(run, "threads", 3)
    for arguments in (["resume", "run"], ["export", "run", "--format", "json"]):
        assert "config.yaml is not as the run wrote it; remove it" in nas.refusal(*arguments)
    (run / "config.yaml").unlink()
    (run / "result.json").unlink()
    nas("resume", "run")
    assert (model_of(run), (run / "config.yaml").read_bytes()) == (model, config)


@pytest.mark.parametrize(
    ("setting", "words"),
    [("retrain.epochs=9", "cannot change"), ("sed=1", "unknown key"), ("threads=0", "must be")],
)
def test_a_finished_run_checks_its_options(nas, setting, words):
    nas.search()
    assert words in nas.refusal("resume", "run", "--set", setting)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("best.onnx", lambda data: b""),
        ("best.onnx", lambda data: data[:-99]),
        ("best.onnx", lambda data: data[: len(data) // 2] + bytes(4) + data[len(data) // 2 + 4 :]),
        ("best.json", lambda data: data[:-99]),
    ],
    ids=["empty", "cut", "a weight", "cut description"],
)
def test_a_damaged_model_is_written_again(nas, name, damage):
    run = nas.search()
    model, best = model_of(run), result_of(run)["best"]
    (run / name).write_bytes(damage((run / name).read_bytes()))
    assert "nas resume" in nas.refusal("export", "run", "-o", name)
    assert name in nas("resume", "run", "--quiet").stderr
    assert (model_of(run), result_of(run)["best"]) == (model, best)
