"""Kills, failing disks and damaged files never change a run's result. --thorough tries them all."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import onnxruntime
import pytest
from helpers import files_in, metrics_of, model_of, outputs_of, result_of, state_of, table, waves

SHORT = {
    "threads": 1,
    "search": {"graphs": 2, "epochs": 3, "batch_size": 32},
    "retrain": {"graphs": 1, "epochs": 3},
    "checkpoint": {"every": "0s"},
}
SEARCH = ("search", "config.yaml", "-o", "run", "--quiet")
RESUME = ("resume", "run", "--quiet")


def go_on(nas):
    """What a user types next."""
    return RESUME if (nas.folder / "run/config.yaml").exists() else SEARCH


def calls_of(nas):
    return (nas.folder / "calls.log").read_text().replace(f"{nas.folder}/", "").splitlines()


def stop_at(nas, faults, name, nth=1, kind="term"):
    """Starts a run, and stops it as it puts this checkpoint in place for the nth time."""
    match = f"rename {nas.folder}/run/checkpoints/{name}.npz"
    status, messages = nas.attempt(*go_on(nas), variables=faults(kind, nth, match))
    assert status == {"term": 128 + signal.SIGTERM, "kill": -signal.SIGKILL}[kind], messages
    return nas.folder / "run"


@pytest.mark.parametrize("method", ["darts", "darts2", "gumbel", "dirichlet", "random", "largest"])
def test_a_kill_in_every_phase_of_every_method(nas, faults, method):
    search = {"method": method, "graphs": 3, "epochs": 9, "batch_size": 32}
    whole = nas.search("whole", **SHORT | {"search": search, "retrain": {"graphs": 1, "epochs": 4}})
    phases = [phase for phase in result_of(whole)["phase_seconds"] if metrics_of(whole, phase)]
    assert phases[:4] == ["augment", "search", "refine", "retrain"]
    for phase in phases:
        first = min(whole.glob(f"checkpoints/{phase}-*.npz"))
        run = stop_at(nas, faults, first.stem, 2, "kill")
    nas(*RESUME)
    assert outputs_of(run) == outputs_of(whole)


@pytest.mark.parametrize("threads", [1, 5])
def test_kills_at_random_moments(nas, thorough, threads):
    sections = {
        "threads": threads,
        "search": {"graphs": 3, "epochs": 4, "batch_size": 8},
        "retrain": {"graphs": 2, "epochs": 10},
        "checkpoint": {"every": "0.01s"},
    }
    began = time.monotonic()
    reference = outputs_of(nas.search("whole", **sections))
    seconds, rng, kills = time.monotonic() - began, random.Random(threads), 0
    while kills < (100 if thorough else 3):
        shutil.rmtree(nas.folder / "run", ignore_errors=True)
        while True:
            process = nas.start(*go_on(nas))
            try:
                process.wait(rng.uniform(0, 0.7 * seconds))
            except subprocess.TimeoutExpired:
                process.kill()
            messages = process.communicate()[1]
            assert process.returncode in (0, -signal.SIGKILL)
            assert messages == ""
            if process.returncode == 0:
                break
            kills += 1
            if not thorough and kills >= 3:
                nas(*go_on(nas))
                break
        assert outputs_of(nas.folder / "run") == reference
    print(f"{kills} kills")


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("once", "Input/output error"), ("full", "No space left"), ("kill", ""), ("term", "")],
)
def test_a_fault_at_every_call(nas, faults, thorough, kind, cause):
    nas.config(**SHORT)
    assert nas.attempt(*SEARCH, variables=faults()) == (0, "")
    run, count = nas.folder / "run", len(calls_of(nas))
    reference = outputs_of(run)
    assert count > 100
    places = range(1, count + 1)
    for at in places if thorough else random.Random(kind).sample(places, 5):
        shutil.rmtree(run)
        status, messages = nas.attempt(*SEARCH, variables=faults(kind, at))
        if len(calls_of(nas)) < at:  # progress is written by the clock, so the count can vary
            assert status == 0
        elif kind == "term":
            assert status in (0, -signal.SIGTERM, 128 + signal.SIGTERM), (at, messages)
        else:
            assert status == (1 if cause else -signal.SIGKILL), (at, messages)
            assert cause in messages
        assert nas(*go_on(nas)).stderr == ""
        assert outputs_of(run) == reference, at
        assert not list(run.rglob("*.partial"))
    print(f"{count} calls")


def test_every_file_is_synced_then_renamed_and_its_folder_synced(nas, faults):
    nas.config(**SHORT)
    nas.attempt(*SEARCH, variables=faults())
    calls, written = calls_of(nas), set()
    for i, call in enumerate(calls):
        if call.startswith("create "):
            path = call.removeprefix("create ").removesuffix(".partial")
            folder = path.rpartition("/")[0]
            rest = [later for later in calls[i + 1 :] if later != f"write {path}.partial"]
            assert rest[:3] == [f"fsync {path}.partial", f"rename {path}", f"fsync {folder}"]
            written.add(nas.folder / path)
    assert written >= set(files_in(nas.folder / "run"))
    assert calls[:3] == ["mkdir run", "mkdir run/checkpoints", "fsync run"]


def test_a_read_only_folder_and_a_limit_on_file_sizes(nas, faults):
    reference = outputs_of(nas.search("whole", **SHORT))
    status, messages = nas.attempt(*SEARCH, variables=faults("readonly", 1))
    assert (status, "Read-only file system" in messages) == (1, True)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    status, messages = nas.attempt(*SEARCH, preexec_fn=limit)
    assert (status, "File too large" in messages) == (1, True)
    status, messages = nas.attempt(*RESUME, variables=faults("readonly", 1))
    assert (status, "Read-only file system" in messages) == (1, True)
    nas(*RESUME)
    assert outputs_of(nas.folder / "run") == reference


def test_a_kill_inside_an_epoch_loses_only_the_work_since_the_last_save(nas, faults):
    sections = {
        "search": {"graphs": 1, "epochs": 1, "batch_size": 2},
        "retrain": {"epochs": 1, "batch_size": 32},
        "checkpoint": {"every": "0.000001s"},
    }
    reference = outputs_of(nas.search("whole", "--set=checkpoint.every=1h", **SHORT | sections))
    run = stop_at(nas, faults, "search-1", 8, "kill")
    state = state_of(run / "checkpoints/search-1.previous.npz")
    assert (state["step"], state["metrics"]) == (7, [])
    stop_at(nas, faults, "search-1", state["steps"] - 7)
    state = state_of(run / "checkpoints/search-1.npz")
    assert state["step"] == state["steps"]
    nas(*RESUME, "--set=checkpoint.every=1h")
    assert outputs_of(run) == reference


@pytest.mark.parametrize(
    ("kind", "numbers"),
    [("hang", [signal.SIGUSR1]), ("freeze", [signal.SIGINT, signal.SIGINT])],
    ids=["deadline", "second Ctrl-C"],
)
def test_a_stop_does_not_wait_for_ever(nas, faults, kind, numbers):
    reference = outputs_of(nas.search("whole", **SHORT))
    process = nas.start(*SEARCH, variables=faults(kind, 1, "search-2"))
    while not calls_of(nas):
        time.sleep(0.01)
    process.send_signal(numbers[0])
    while numbers[1:] and process.poll() is None:  # signals that come together merge
        time.sleep(0.05)
        process.send_signal(numbers[1])
    assert f"To continue: {nas.word} resume run\n" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + numbers[0]
    nas(*RESUME)
    assert outputs_of(nas.folder / "run") == reference


def test_a_damaged_checkpoint_gives_way_to_the_one_before(nas, faults):
    reference = outputs_of(nas.search("whole", **SHORT))
    run = stop_at(nas, faults, "search-1", 2)
    latest, before = run / "checkpoints/search-1.npz", run / "checkpoints/search-1.previous.npz"
    assert 0 < state_of(before)["step"] < state_of(latest)["step"]
    sound, data = before.read_bytes(), bytearray(latest.read_bytes())
    data[len(data) // 2] ^= 1
    latest.write_bytes(data)

    match = f"create {latest}"
    status, messages = nas.attempt(*RESUME, variables=faults("kill", 1, match))
    assert status == -signal.SIGKILL
    assert "search-1.npz is damaged" in messages
    assert "using run/checkpoints/search-1.previous.npz" in messages
    assert before.read_bytes() == sound

    before.write_bytes(sound[:-1])
    assert "that graph starts again" in nas(*RESUME).stderr
    assert outputs_of(run) == reference


def damages(data, rng, count):
    for _ in range(count):
        at = rng.randrange(len(data))
        flipped = data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
        yield from rng.sample([data[:at], flipped], min(count, 2))


@pytest.mark.parametrize("finished", [False, True])
def test_damage_to_any_file(nas, faults, thorough, finished):
    sound = nas.search("sound", **SHORT)
    reference, rng, run = outputs_of(sound), random.Random(finished), nas.folder / "run"
    if not finished:
        shutil.rmtree(sound)
        stop_at(nas, faults, "retrain-0", 2).rename(sound)
    trials = 0
    for path in sorted(files_in(sound)):
        for data in damages(path.read_bytes(), rng, 20 if thorough else 1):
            shutil.rmtree(run, ignore_errors=True)
            damaged = shutil.copytree(sound, run) / path.relative_to(sound)
            damaged.write_bytes(data)
            trials += 1
            if finished or thorough:
                status, messages = nas.attempt("export", "run", "-o", "out.onnx")
                assert status in (0, 2), (path, messages)
                if finished and status == 0:
                    assert (nas.folder / "out.onnx").read_bytes() == reference[1], path
                assert status == 2 or path.name not in ("config.yaml", "best.json", "best.onnx")
            status, messages = nas.attempt(*RESUME)
            if status == 2:  # a damaged format number passes for a newer one
                assert path.name == "config.yaml" or "from a newer nas" in messages
                assert path.name in messages
                damaged.unlink()
                status, messages = nas.attempt(*RESUME)
            assert status == 0, (path, messages)
            assert outputs_of(run) == reference, path
    print(f"{trials} damaged files")


def test_checkpoints_do_not_pile_up(nas, faults):
    def size_of(pattern):
        return sum(path.stat().st_size for path in run.glob(f"checkpoints/{pattern}"))

    nas.config(**SHORT | {"search": {"graphs": 6, "epochs": 3}, "space": {"depth": 4}})
    run = stop_at(nas, faults, "retrain-0", 2)
    for path in run.glob("checkpoints/search-*.npz"):
        assert np.load(path).files == ["state.json"]
    with np.load(run / "checkpoints/retrain-0.npz") as entries:
        live = sum(entries[name].nbytes for name in entries.files if name != "state.json")
    assert size_of("*") < 4 * live
    nas(*RESUME)
    assert size_of("*.previous.npz") == 0


def test_a_run_moves_and_says_if_its_threads_have_changed(nas, faults):
    whole = nas.search("whole", **SHORT)
    assert result_of(whole)["repeatable"]
    run = stop_at(nas, faults, "search-1")
    shutil.copytree(run, nas.folder / "copy")
    moved = run.rename(nas.folder / "it's moved")
    nas("resume", moved)
    assert outputs_of(moved) == outputs_of(whole)
    assert "may not give the same bytes" in nas("resume", "copy", "--threads=4", "-q").stderr
    assert not result_of(nas.folder / "copy")["repeatable"]


def test_the_printed_command_continues_the_run(nas, faults):
    data = nas.folder / "t.tsv"
    data.write_text(table(*waves(60)))
    reference = model_of(nas.search("whole", data={"train": "t.tsv"}, **SHORT))
    stop_at(nas, faults, "search-1")
    data.rename(nas.folder / "new place.tsv")
    assert "--set data.train=" in nas.refusal(*RESUME)
    moved = ("--set", "data.train=new place.tsv")
    nas("export", "run", "--format=json", *moved)
    messages = nas.attempt(*RESUME, *moved, variables=faults("term", 1, "retrain"))[1]
    command = messages.partition("To continue: ")[2]
    subprocess.run(command, shell=True, cwd=nas.folder, check=True)
    assert model_of(nas.folder / "run") == reference


@pytest.mark.parametrize(
    ("name", "words"), [("search-1", "phase search"), ("retrain-0", "phase retrain")]
)
def test_export_gives_the_best_so_far(nas, faults, name, words):
    values, labels = waves(90)
    (nas.folder / "t.tsv").write_text(table(values, labels))
    nas.config(**SHORT | {"data": {"train": "t.tsv"}, "retrain": {"epochs": 30}})
    run = stop_at(nas, faults, name, 1 if name == "search-1" else 25)
    before = files_in(run)
    (network,) = json.loads(nas("export", "run", "--format=json").stdout)["networks"]
    messages = nas("export", "run", "-o", "early.onnx").stderr
    assert words in messages
    assert f"graph {network['graph']}," in messages
    model = onnxruntime.InferenceSession(nas.folder / "early.onnx")
    (probabilities,) = model.run(None, {"input": values[:, None]})
    assert np.mean(probabilities.argmax(1) == labels) > 0.9
    assert files_in(run) == before
