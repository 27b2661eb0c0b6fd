"""Ranks give the bytes of one process. They all run on this machine, and talk over loopback."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import outputs_of, result_of, state_of, table, waves

RUN = {
    "threads": 1,
    "search": {"graphs": 5, "epochs": 6, "batch_size": 16},
    "retrain": {"graphs": 2, "epochs": 8},
    "checkpoint": {"every": "0s"},
}
SEARCH = ("search", "config.yaml", "-o", "run")
LOCAL = (
    "--allow-run-as-root --oversubscribe --bind-to none --mca plm isolated --mca ras ^slurm"
    " --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
    " --mca odls_base_sigkill_timeout 0 --timeout 120"
)


@pytest.fixture
def mpirun(nas):
    if not shutil.which("mpirun") or not Path(nas.program).with_name("nas-mpi.so").exists():
        pytest.skip("skipped: nas was built without Open MPI")

    def run(ranks, *arguments, special=None):
        """`special` gives some ranks the arguments for `env`."""
        command = ["mpirun", *LOCAL.split()]
        for rank in range(ranks):
            setup = (special or {}).get(rank, [])
            command += [":"] * (rank > 0) + ["-n", "1", "env", *setup, *nas.command(*arguments)]
        # Open MPI does not free what it allocates.
        variables = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
        return subprocess.run(
            command, cwd=nas.folder, env=variables, capture_output=True, text=True, check=False
        )

    return run


def assignments(variables):
    return [f"{name}={value}" for name, value in variables.items()]


@pytest.mark.parametrize("threads", [1, 6])
def test_three_ranks_match_one_process(nas, mpirun, threads):
    alone = nas.search("alone", **RUN | {"threads": threads})
    done = mpirun(3, *SEARCH)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Best network") == done.stderr.count("on each of 3 ranks") == 1
    assert outputs_of(nas.folder / "run") == outputs_of(alone)
    result = result_of(nas.folder / "run")
    assert {graph["rank"] for graph in result["graphs"]} == {0, 1, 2}
    assert (result["ranks"], result["repeatable"]) == (3, True)
    assert all("rank" not in graph for graph in result_of(alone)["graphs"])


def test_ranks_share_the_folds(nas, mpirun):
    data = {"synthetic": {"shape": [2, 24], "classes": 3, "cases": 90}, "folds": 3}
    alone = nas.search("alone", **RUN, data=data | {"augment": "none"})
    done = mpirun(2, *SEARCH)
    assert done.returncode == 0, done.stderr
    assert outputs_of(nas.folder / "run") == outputs_of(alone)


def test_ranks_teach_and_shrink(nas, mpirun):
    sections = RUN | {"budget": {"params": 900, "macs": 9000}}
    sections["search"] = RUN["search"] | {"sizes": 3}
    alone = nas.search("alone", **sections)
    done = mpirun(3, *SEARCH)
    assert done.returncode == 0, done.stderr
    assert outputs_of(nas.folder / "run") == outputs_of(alone)
    assert {state_of(path)["rank"] for path in nas.folder.glob("run/*/retrain-*")} == {0, 1, 2}


def test_a_run_outlives_any_rank(nas, mpirun, faults):
    reference = outputs_of(nas.search("alone", **RUN))
    killed = mpirun(3, *SEARCH, special={2: assignments(faults("kill", 9))})
    assert killed.returncode == 128 + signal.SIGKILL
    killed = mpirun(2, "resume", "run", special={0: assignments(faults("kill", 9, "search-"))})
    assert killed.returncode == 128 + signal.SIGKILL

    full = mpirun(2, "resume", "run", special={1: assignments(faults("full", 3))})
    assert full.returncode == 1
    assert "rank 1: graph" in full.stderr
    assert "No space left" in full.stderr

    stopped = mpirun(3, "resume", "run", special={1: assignments(faults("term", 3))})
    assert stopped.returncode == 128 + signal.SIGTERM
    assert stopped.stderr.count(f"To continue: mpirun -n 3 {nas.word} resume run\n") == 1

    assert mpirun(4, "resume", "run").returncode == 0
    assert outputs_of(nas.folder / "run") == reference


def test_ranks_share_the_cores(nas, mpirun):
    cores = result_of(nas.search("alone"))["threads"]
    assert mpirun(2, *SEARCH).returncode == 0
    assert result_of(nas.folder / "run")["threads"] == max(1, cores // 2)


def test_cards_are_shared_out(nas, mpirun, emulated_card, monkeypatch):
    def places(run):
        states = map(state_of, run.glob("checkpoints/search-*.npz"))
        return {(state.get("rank"), state["device"]) for state in states}

    monkeypatch.setenv("EMULATED_CARDS", "90,61,90,90")
    sections = {
        "threads": 1,
        "data": {"synthetic": {"shape": [1, 8], "cases": 15}},
        "space": {"depth": 1},
        "search": {"graphs": 3, "epochs": 1, "batch_size": 3, "plain": False},
        "retrain": {"graphs": 2, "epochs": 1},
    }
    one = nas.search("one", "--device=cuda:2", **sections)
    every = nas.search("every", **sections)
    assert result_of(every)["device"] == "cuda:0,2,3"
    assert places(every) == {(None, "cuda:0"), (None, "cuda:2"), (None, "cuda:3")}
    done = mpirun(3, *SEARCH, "--device=cuda:3,0")
    assert done.returncode == 0, done.stderr
    run = nas.folder / "run"
    assert places(run) == {(0, "cuda:0"), (1, "cuda:3"), (2, "cuda:0")}
    assert outputs_of(one) == outputs_of(every) == outputs_of(run)
    assert result_of(every)["repeatable"]
    assert result_of(run)["repeatable"]
    assert "cuda:1 (Emulated card) is too old" in nas.refusal(
        "search", "config.yaml", "--device=cuda:0,1"
    )


def test_bad_input_is_reported_once(nas, mpirun):
    nas.config(search={"grahps": 3})
    done = mpirun(2, *SEARCH)
    assert (done.returncode, done.stderr.count("unknown key")) == (2, 1)


def test_ranks_must_see_the_same_data(nas, mpirun):
    (nas.folder / "apart").mkdir()
    for seed, name in enumerate(["t.tsv", "apart/t.tsv"]):
        (nas.folder / name).write_text(table(*waves(40, seed=seed)))
    nas.config(data={"train": "t.tsv"})
    apart = {1: ["--chdir=apart"]}
    done = mpirun(2, *SEARCH, special=apart)
    assert (done.returncode, "rank 1 cannot join the run: cannot read" in done.stderr) == (1, True)
    done = mpirun(2, "resume", nas.folder / "run", "--set=data.train=t.tsv", special=apart)
    assert (done.returncode, "rank 1 reads another config or other" in done.stderr) == (1, True)


def test_a_plain_nas_does_not_load_mpi(nas):
    batch_script = {"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "LD_DEBUG": "files"}
    status, messages = nas.attempt("search", nas.config(), "-o", "run", variables=batch_script)
    assert status == 0
    assert "libzip" in messages
    assert "libmpi" not in messages


def test_srun_without_mpi_is_refused(nas):
    step = {"SLURM_STEP_NUM_TASKS": "4"}
    status, messages = nas.attempt("search", nas.config(), "-o", "run", variables=step)
    assert (status, "srun --mpi=pmix" in messages) == (1, True)


@pytest.mark.parametrize(
    "variables",
    [
        {"PMI_SIZE": "2", "PMI_RANK": "0"},
        {"PMI_SIZE": "2", "PMI_RANK": "1"},
        {"PMI_SIZE": "8", "PMI_RANK": "0", "SLURM_STEP_NUM_TASKS": "2"},  # MPICH in a Slurm job
        {"MV2_COMM_WORLD_SIZE": "2"},
        {"PMIX_RANK": "1"},
    ],
    ids=str,
)
def test_the_launcher_of_another_mpi_is_refused(nas, variables):
    for arguments in (("search", nas.config(), "-o", "run"), ("resume", "run")):
        status, messages = nas.attempt(*arguments, variables=variables)
        assert (status, "another MPI" in messages) == (1, True)
    assert not (nas.folder / "run").exists()


def test_a_lone_process_runs_under_any_launcher(nas):
    lone = {"PMI_SIZE": "1", "PMI_RANK": "3", "MPI_LOCALNRANKS": "4"}
    assert nas.attempt("search", nas.config(), "-o", "run", variables=lone)[0] == 0
    assert result_of(nas.folder / "run")["ranks"] == 1


def test_ranks_that_mpi_does_not_connect_are_refused(nas, mpirun):
    nas.config()
    done = mpirun(1, *SEARCH, special={0: ["OMPI_COMM_WORLD_SIZE=2"]})
    assert (done.returncode, "MPI connects only 1" in done.stderr) == (1, True)
    assert not (nas.folder / "run").exists()
