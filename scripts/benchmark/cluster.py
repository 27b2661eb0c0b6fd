"""What a second rank gains, what checkpoints cost, and a model of the speed-up on many ranks."""

import argparse
import heapq
import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measure import NAS, ROOT, print_header, print_row

DIGITS = ROOT / "configs" / "digits.yaml"
PHASES = ["augment", "search", "refine", "retrain", "final"]
FINALISTS = 3
MPIRUN = (
    "mpirun --allow-run-as-root --mca plm isolated --mca pml ob1 --mca btl self,vader"
    " --mca oob_tcp_if_include lo"
)


def search(folder: Path, *settings: str, launcher: Sequence[str] = ()) -> float:
    """The seconds of a whole run, from the command to its end."""
    options = [f"--set={setting}" for setting in ("device=cpu", *settings)]
    began = time.monotonic()
    command = [*launcher, str(NAS), "search", str(DIGITS), "-o", str(folder), "--quiet", *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def job_states(folder: Path, phase: str) -> list[dict[str, float]]:
    paths = folder.glob(f"checkpoints/{phase}-*.npz")
    return [json.loads(np.load(path)["state.json"]) for path in paths]


def round_seconds(jobs: Sequence[float], ranks: int) -> float:
    """The longest job goes first, each to the rank that falls idle."""
    ends = [0.0] * ranks
    for seconds in sorted(jobs, reverse=True):
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(ends)


def seconds_to_start(folder: Path, graphs: int) -> float:
    """Rank 0 draws the graphs and sets up their jobs alone, and then writes result.json."""
    options = ["--quiet", "--device=cpu", f"--set=search.graphs={graphs}"]
    began = time.monotonic()
    with subprocess.Popen([NAS, "search", DIGITS, "-o", folder, *options]) as process:
        while not (folder / "result.json").exists() and process.poll() is None:
            time.sleep(0.001)
        process.kill()
    return time.monotonic() - began


def print_model(folder: Path, seconds: float, for_each: float) -> None:
    """From a run on one rank. More graphs repeat its graphs' times."""
    jobs = {phase: [state["seconds"] for state in job_states(folder, phase)] for phase in PHASES}
    rest = seconds - sum(map(sum, jobs.values()))
    print_header("Phase", "Jobs", "Mean", "Longest")
    for phase, times in jobs.items():
        print_row(phase, len(times), f"{np.mean(times):.2f} s", f"{max(times):.2f} s")
    print(f"\nThe rest takes {rest:.2f} s, and {1e3 * for_each:.2f} ms for each further graph.")
    ranks = [2, 4, 16, 64, 256]
    print_header("Graphs", "One rank", *(f"{count} ranks" for count in ranks))
    for graphs in (16, 256, 1024, 4096):
        counts = {"search": graphs, "refine": int((FINALISTS * graphs) ** 0.5)}
        rounds = [np.resize(t, counts.get(phase, len(t))).tolist() for phase, t in jobs.items()]
        serial = rest + for_each * (graphs - len(jobs["search"]))
        alone, *spread = (
            serial + sum(round_seconds(times, count) for times in rounds) for count in [1, *ranks]
        )
        print_row(graphs, f"{alone:.0f} s", *(f"{alone / each:.1f}x" for each in spread))


def seconds_searching(folder: Path) -> float:
    phases = json.loads((folder / "result.json").read_text())["phase_seconds"]
    return float(phases["search"] + phases["refine"])


def compare_ranks(scratch: Path) -> None:
    """One rank and two take turns, since a machine's speed drifts."""
    settings = ("threads=1", "search.graphs=64")
    print_header(
        "One rank", "Two ranks", "Speed-up", "Of the search alone", "Their time in training"
    )
    singles = []
    for turn in range(3):
        folders = [scratch / f"{turn}-{ranks}" for ranks in (1, 2)]
        one, two = (
            search(folder, *settings, launcher=[*MPIRUN.split(), "-n", str(ranks)])
            for ranks, folder in enumerate(folders, 1)
        )
        models = {(folder / "best.onnx").read_bytes() for folder in folders}
        assert len(models) == 1, "the ranks gave different models"
        busy = sum(state["seconds"] for state in job_states(folders[1], "*")) / (2 * two)
        gains = one / two, seconds_searching(folders[0]) / seconds_searching(folders[1])
        print_row(f"{one:.1f} s", f"{two:.1f} s", *(f"{x:.2f}x" for x in gains), f"{busy:.0%}")
        singles.append((one, folders[0]))
    seconds, folder = sorted(singles)[1]
    many, few = (seconds_to_start(scratch / f"start-{n}", n) for n in (1016, 16))
    print_model(folder, seconds, (many - few) / 1000)


def measure_saving(scratch: Path) -> None:
    """A default run saves too little to time, so a short one saves after every step. Each file of
    the default run is then charged as such a checkpoint, which is the largest kind."""
    short = ("threads=1", "search.epochs=1", "retrain.epochs=1")
    rarely = search(scratch / "rarely", *short)
    always = search(scratch / "always", *short, "checkpoint.every=0.000001s")
    states = job_states(scratch / "always", "*")
    each = (always - rarely) / sum(state["steps"] for state in states)
    log = scratch / "renames"
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=/^rename", "-o", str(log)]
    seconds = search(scratch / "default", launcher=tracer)
    files = log.read_text().count(".partial")
    print_header("A checkpoint", "Files written", "Default run", "Saving, at most")
    print_row(f"{1e3 * each:.1f} ms", files, f"{seconds:.1f} s", f"{files * each / seconds:.2%}")


def main() -> None:
    parts = {"ranks": compare_ranks, "saving": measure_saving}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, help="ranks needs Open MPI, and saving strace")
    part = parser.parse_args().part
    with tempfile.TemporaryDirectory(dir=NAS.parent) as scratch:  # a disk, which /tmp may not be
        parts[part](Path(scratch))


if __name__ == "__main__":
    main()
