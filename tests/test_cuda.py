"""The commands on an emulated card, and what they say when there is no usable one."""

import json
import os
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from helpers import metrics_of, model_of, result_of

SMALL = {
    "data": {
        "synthetic": {"shape": [2, 12], "classes": 2, "cases": 30},
        "test": 0,
        "augment": ["warp"],
    },
    "space": {"depth": 1},
    "search": {"graphs": 2, "epochs": 3, "batch_size": 4, "plain": False},
    "retrain": {"graphs": 1, "epochs": 3, "batch_size": 4},
    "checkpoint": {"every": "0s"},
}


def stop_early(nas, *options):
    """Starts a run, and stops it once it has a checkpoint."""
    command = nas.command("search", nas.config(**SMALL), "-o", "run", "--threads=1", *options)
    with subprocess.Popen(command, cwd=nas.folder, stderr=subprocess.DEVNULL) as process:
        while not list(nas.folder.glob("run/checkpoints/search-*.npz")):
            assert process.poll() is None
        process.send_signal(signal.SIGKILL)
    assert result_of(nas.folder / "run")["status"] == "running"
    return nas.folder / "run"


def counts_of(done):
    """What the emulator counted, by the words after each number."""
    line = re.search(r"emulator: (\d+ replays.*)", done.stderr)[1]
    return {words: int(number) for number, words in re.findall(r"(\d+) ([^,]+)", line)}


def test_a_run_follows_the_cpu_and_can_move_to_it(nas, emulated_card):
    """With SGD, since Adam turns the rounding in a gradient of zero into a whole step."""
    options = "--set=tf32=false", "--set=search.weights.optimizer=sgd"
    cpu = nas.search("cpu", "--device=cpu", *options, **SMALL)
    gpu = nas.search("gpu", *options, **SMALL)
    assert (result_of(cpu)["device"], result_of(gpu)["device"]) == ("cpu", "cuda:0")
    moved = stop_early(nas, *options)
    nas("resume", "run", "--device=cpu")
    assert result_of(moved)["device"] == "cpu"
    for run in gpu, moved:
        for key in "train_loss", "valid_loss":  # the final fit has no validation
            actual, expected = ([m[key] for m in metrics_of(r) if key in m] for r in (run, cpu))
            assert len(expected) >= 9
            np.testing.assert_allclose(actual, expected, rtol=1e-3)


def test_teaching_and_shrinking_follow_the_cpu(nas, emulated_card):
    options = "--set=tf32=false", "--set=search.weights.optimizer=sgd", "--set=search.graphs=1"
    sections = SMALL | {"budget": {"params": 300, "macs": 1500}}
    cpu = nas.search("cpu", "--device=cpu", *options, **sections)
    gpu = nas.search("gpu", *options, **sections)
    assert result_of(gpu)["device"] == "cuda:0"
    assert model_of(gpu)[0] == model_of(cpu)[0]
    actual, expected = ([m["train_loss"] for m in metrics_of(r, "retrain")] for r in (gpu, cpu))
    assert expected
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


def test_streams_and_a_kill_change_no_byte(nas, emulated_card):
    whole = nas.search("whole", "--threads=2", **SMALL)
    run = stop_early(nas)
    nas("resume", "run")
    assert model_of(run) == model_of(whole)
    assert metrics_of(run) == metrics_of(whole)


def test_a_step_is_one_replay_and_no_download(nas, emulated_card, monkeypatch):
    monkeypatch.setenv("EMULATED_COUNTS", "1")

    def counts(cases_per_batch):
        search = SMALL["search"] | {"graphs": 1, "epochs": 1, "warmup": 0}
        retrain = SMALL["retrain"] | {"final_fit": False}
        config = nas.config(**SMALL | {"search": search, "retrain": retrain})
        done = nas(
            "search", config, "-o", cases_per_batch, f"--set=retrain.batch_size={cases_per_batch}"
        )
        return np.array([counts_of(done)[name] for name in ("replays", "downloads")])

    # 24 cases to train and 6 to validate: an epoch takes 4 steps or 2, and one batch to score.
    assert list(counts(6) - counts(12)) == [3 * (4 - 2), 0]


@pytest.fixture
def counting_card(emulated_card, monkeypatch):
    """Once it has passed its first check, it only counts the kernels that it is given."""
    monkeypatch.setenv("EMULATED_COUNTS", "1")
    monkeypatch.setenv("EMULATED_IDLE_AFTER", "2")
    monkeypatch.setenv("EMULATED_MIB", "16000")


def launches_of_a_step(done):
    """Those of the longest replay, and the one that fetches its uploads."""
    return counts_of(done)["launches in a replay"] + 1


@pytest.mark.parametrize("shape", [[1, 24], [1, 300], [6, 128], [1, 1000]])
def test_a_step_takes_few_launches(nas, counting_card, shape):
    """Of six graphs from the default space, with all their candidates and with one of each."""
    config = nas.config(
        data={"synthetic": {"shape": shape, "classes": 5, "cases": 120}, "augment": "none"},
        space={},
        search={"graphs": 6, "epochs": 1, "warmup": 0, "halving": False},
        retrain={"graphs": 1, "epochs": 1, "final_fit": False},
        threads=1,
    )
    search = launches_of_a_step(nas("search", config, "-o", "mixed"))
    derived = launches_of_a_step(nas("search", config, "--set=search.method=random"))
    print(f"{shape}: {search} launches to search, and {derived} to train")
    assert 1.5 * derived < search <= 200
    assert derived <= 60


def test_later_jobs_allocate_and_free_nothing(nas, counting_card):
    data = {"synthetic": {"shape": [1, 300], "classes": 5, "cases": 200}}
    config = nas.config(
        data=data, space={}, retrain={"epochs": 1}, search={"graphs": 6, "epochs": 1}
    )
    one_job = counts_of(nas("bench", config, "--steps=1"))
    whole_run = counts_of(nas("search", config, "--threads=1"))
    assert whole_run["replays"] > 10 * one_job["replays"]
    assert whole_run["allocations"] == one_job["allocations"]
    assert whole_run["streams"] == one_job["streams"]
    assert whole_run["frees before the last replay"] == 0


def test_effort_and_streams_are_planned_for_the_card(nas, counting_card, monkeypatch):
    monkeypatch.setenv("EMULATED_MIB", "1000")
    data = {"synthetic": {"shape": [1, 16], "classes": 2, "cases": 30}, "augment": "none"}
    config = nas.config(data=data, retrain={"epochs": 1}, search={"epochs": 1, "ridge": False})
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for device in "auto", "cpu":
        command = nas.command("search", config, "-o", device, "--device", device)
        subprocess.run(one_core + command, cwd=nas.folder, check=True, capture_output=True)
    card, cpu = (result_of(nas.folder / name) for name in ("auto", "cpu"))
    assert (len(card["graphs"]), card["threads"]) == (1 + 32, 16)
    assert (len(cpu["graphs"]), cpu["threads"]) == (1 + 8, 1)
    assert re.search(r"^ +32 ", nas("check", config).stdout, re.MULTILINE)


def test_data_that_does_not_fit_is_streamed(nas, emulated_card, monkeypatch):
    data = {"synthetic": {"shape": [2, 12], "classes": 2, "cases": 500000}, "valid": 0.5, "test": 0}
    monkeypatch.setenv("EMULATED_MIB", "20")  # each split takes 23
    result = json.loads(nas("bench", nas.config(**SMALL | {"data": data}), "--steps=1").stdout)
    assert result["device"] == "cuda:0"


SCENES = [
    ({"EMULATED_CARDS": ""}, "sees no card; check nvidia-smi"),
    ({"EMULATED_CARDS": "61"}, "compute capability 6.1, and nas needs 7.5"),
    ({"EMULATED_DRIVER": "11040"}, "supports CUDA 11.4, and nas was built with"),
    ({"EMULATED_MIB": "0"}, "not enough memory; stop what else uses the card"),
    ({"EMULATED_FAULT_AT": "1"}, "launch failure"),
    ({"EMULATED_IDLE_AFTER": "1"}, "computes a test step wrongly"),
]


@pytest.mark.parametrize(("scene", "words"), SCENES)
def test_an_unusable_card_is_explained(nas, emulated_card, monkeypatch, scene, words):
    for name, value in scene.items():
        monkeypatch.setenv(name, value)
    assert_explained(nas, words)


def assert_explained(nas, words):
    assert words in nas("devices").stdout
    assert words in nas.refusal("search", nas.config(**SMALL), "-o", "run", "--device=cuda")
    assert not (nas.folder / "run").exists()
    lines = nas("search", "config.yaml", "-o", "run").stderr.splitlines()
    assert len([line for line in lines if words in line]) == 1
    assert result_of(nas.folder / "run")["device"] == "cpu"


def test_no_driver_is_explained(nas):
    if shutil.which("nvidia-smi"):
        pytest.skip("skipped: this machine has a driver")
    assert_explained(nas, "there is no NVIDIA driver")


def test_a_missing_cudnn_is_explained(nas, emulated_card, monkeypatch, tmp_path):
    shutil.copy(emulated_card / "libcuda.so.1", tmp_path)
    build = ["cc", "-shared", "-xc", "/dev/null", "-xnone", "-Wl,--no-as-needed", "-o"]
    subprocess.run([*build, "gone.so", "-Wl,-soname,libcudnn.so.99"], cwd=tmp_path, check=True)
    subprocess.run([*build, "nas-cuda.so", "gone.so"], cwd=tmp_path, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert_explained(nas, "cuDNN 9 is missing")


def test_cards_are_chosen_by_index(nas, emulated_card, monkeypatch):
    monkeypatch.setenv("EMULATED_CARDS", "61,80,90")
    listing = nas("devices").stdout
    assert listing.count("a test step agrees") == 2
    assert "cuda:0 (Emulated card) is too old" in listing
    config = nas.config(**SMALL)
    for given, taken in ("auto", "cuda:1"), ("cuda:2", "cuda:2"):
        assert (
            json.loads(nas("bench", config, "--steps=1", "--device", given).stdout)["device"]
            == taken
        )
    assert "no cuda:3; the last card is cuda:2" in nas.refusal("bench", config, "--device=cuda:3")
    for wrong in "cuda:", "cuda:-1", "cuda:1x", "cuda:1,", "cuda:64", "gpu":
        assert "auto, cpu, cuda, cuda:N" in nas.refusal("bench", config, "--device", wrong)


def test_a_network_too_large_for_the_card_is_explained(nas, emulated_card, monkeypatch):
    large = "--set=search.batch_size=9000"
    stop_early(nas, "--device=cpu", large, "--set=search.epochs=30")
    monkeypatch.setenv("EMULATED_MIB", "2")
    refusal = nas.refusal("search", "config.yaml", "-o", "new", large)
    assert not (nas.folder / "new").exists()
    for message in refusal, nas("resume", "run", "--device=cuda", status=1).stderr:
        assert "not enough memory on cuda:0" in message
        assert "batch_size" in message


@pytest.mark.parametrize(
    ("mib", "threads", "shape", "cases"), [(500, "auto", [3, 64, 64], 5000), (200, 150, [1, 8], 30)]
)
def test_the_streams_fit_beside_the_data(
    nas, counting_card, monkeypatch, mib, threads, shape, cases
):
    monkeypatch.setenv("EMULATED_MIB", str(mib))
    graphs = 20 if threads == "auto" else threads
    run = nas.search(
        threads=threads,
        data={"synthetic": {"shape": shape, "cases": cases}, "augment": "none", "test": 0},
        space={"preset": "plain"},
        search={"graphs": graphs, "batch_size": 8},
        retrain={"graphs": graphs, "epochs": 0.01, "final_fit": False},
    )
    assert result_of(run)["threads"] > 1
    assert f"with {result_of(run)['threads']} threads), of " in nas("check", "config.yaml").stdout


def test_a_faulty_card_is_reported_even_when_quiet(nas, emulated_card, monkeypatch):
    monkeypatch.setenv("EMULATED_IDLE_AFTER", "1")
    assert "a GPU is left out: cuda:0" in nas("search", nas.config(**SMALL), "--quiet").stderr


@pytest.mark.parametrize("every", ["0s", "0.000001s"])
def test_a_failing_card_spoils_no_checkpoint(nas, emulated_card, monkeypatch, every):
    whole = nas.search("whole", **SMALL)
    monkeypatch.setenv("EMULATED_FAULT_AT", "11")
    options = "-o", "run", "--threads=1", f"--set=checkpoint.every={every}"
    assert "launch failure" in nas("search", "config.yaml", *options, status=1).stderr
    monkeypatch.delenv("EMULATED_FAULT_AT")
    nas("resume", "run")
    assert model_of(nas.folder / "run") == model_of(whole)


def test_a_card_that_fails_in_the_final_test_gives_no_score(nas, emulated_card, monkeypatch):
    data = {"synthetic": {"shape": [2, 12], "classes": 2, "cases": 80}, "test": 0.6}  # two batches
    config = nas.config(**SMALL | {"data": data})
    monkeypatch.setenv("EMULATED_COUNTS", "1")
    last_replay = re.search(r"(\d+) replays", nas("search", config, "-o", "whole").stderr)[1]
    monkeypatch.setenv("EMULATED_FAULT_AT", last_replay)
    assert "launch failure" in nas("search", config, "-o", "run", status=1).stderr
    assert (nas.folder / "run/best.onnx").exists()
    monkeypatch.delenv("EMULATED_FAULT_AT")
    nas("resume", "run")
    assert result_of(nas.folder / "run")["best"] == result_of(nas.folder / "whole")["best"]


def test_a_cpu_run_loads_nothing_of_cuda(nas, emulated_card, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "files")
    config = nas.config(**SMALL)
    loads = re.compile(r"file=\S*(libcu|nas-cuda)")
    assert loads.search(nas("bench", config, "--steps=1").stderr)
    assert not loads.search(nas("search", config, "--device=cpu").stderr)
