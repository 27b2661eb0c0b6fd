"""Compares whole runs by their accuracy and processor time, and plots the result.

The contestants take turns on each set. Finished turns are kept, so a pass can stop and go on later.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from accuracy import Lab
from aeon.classification.convolution_based import (  # type: ignore[import-not-found]
    MiniRocketClassifier,
)
from matplotlib import pyplot, ticker  # type: ignore[import-not-found]
from measure import NAS, ROOT, print_header, print_row, run_json

HERE = Path(__file__).resolve().parent
# From 20 cases of length 70 to signals of length 1,639, and from 2 classes to 15.
SETS = [
    "SonyAIBORobotSurface1",
    "SwedishLeaf",
    "ChlorineConcentration",
    "InsectWingbeatSound",
    "Lightning2",
    "CinCECGTorso",
]

Turn = tuple[float, float]  # the test accuracy in %, and the processor time in seconds


def save_arrays(lab: Lab, name: str) -> Path:
    """Gives the other contestants every set in one form."""
    source = lab.source(name)
    if "test" not in source:
        return Path(source["train"])
    train, test = np.loadtxt(source["train"], "f"), np.loadtxt(source["test"], "f")
    path = lab.runs / f"{name}.npz"
    np.savez(
        path,
        x_train=train[:, None, 1:],
        y_train=train[:, 0].astype(int),
        x_test=test[:, None, 1:],
        y_test=test[:, 0].astype(int),
    )
    return path


def search(lab: Lab, program: Path, label: str, settings: list[str], name: str) -> Turn:
    outcome = lab.run_once(name, label, 0, settings, program)
    return outcome.score, outcome.core_seconds


def minirocket(lab: Lab, name: str) -> Turn:
    """The first fit compiles its kernels, so the second is the one that counts."""
    arrays = np.load(save_arrays(lab, name))
    for _ in range(2):
        began = time.process_time()
        model = MiniRocketClassifier(random_state=0).fit(arrays["x_train"], arrays["y_train"])
        accuracy = model.score(arrays["x_test"], arrays["y_test"])
    return 100 * accuracy, time.process_time() - began


def pytorch(lab: Lab, name: str) -> Turn:
    best = lab.runs / f"{name}-default-0/best.json"
    script = HERE / "pytorch_fit.py"
    result = run_json(ROOT / ".venv/bin/python", "-B", script, best, save_arrays(lab, name))
    return result["accuracy"], result["core_seconds"]


def kept_turn(path: Path, take: Callable[[], Turn]) -> Turn:
    if not path.exists():
        path.write_text(json.dumps(take()))
    accuracy, seconds = json.loads(path.read_text())
    return accuracy, seconds


def plot(means: dict[str, Turn], path: Path) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nas"})
    figure, axes = pyplot.subplots(figsize=(6.5, 3.2), layout="constrained")
    for title, (accuracy, seconds) in means.items():
        axes.plot(seconds, accuracy, "o")
        axes.annotate(title, (seconds, accuracy), (0, 7), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Mean processor time, s", ylabel="Mean test accuracy, %")
    axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axes.margins(0.18)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/results.md describes")
    parser.add_argument("names", nargs="*", help="UCR sets, in place of the usual six")
    parser.add_argument("--release", type=Path, required=True, help="the first release's nas")
    parser.add_argument("--runs", type=Path, default=ROOT / "runs/bench")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/runs.svg")
    parser.set_defaults(seeds=1, set=[])
    options = parser.parse_args()
    lab = Lab(options)
    lab.runs.mkdir(parents=True, exist_ok=True)
    contestants: dict[str, Callable[[str], Turn]] = {
        "nas": partial(search, lab, NAS, "default", []),
        "nas in 2 s": partial(search, lab, NAS, "hurried", ["search.time_limit=2s"]),
        "First release": partial(search, lab, options.release, "release", []),
        "MiniRocket": partial(minirocket, lab),
        "PyTorch": partial(pytorch, lab),
    }
    print_header("Set", *contestants)
    rows = []
    for name in options.names or SETS:
        rows.append(
            [
                kept_turn(lab.runs / f"{name}-{title}.json", partial(take, name))
                for title, take in contestants.items()
            ]
        )
        print_row(name, *(f"{accuracy:.1f}%, {seconds:.1f} s" for accuracy, seconds in rows[-1]))
    means = {
        title: (statistics.mean(t[0] for t in turns), statistics.mean(t[1] for t in turns))
        for title, turns in zip(contestants, zip(*rows, strict=True), strict=True)
    }
    print_row(
        "Mean", *(f"{accuracy:.1f}%, {seconds:.1f} s" for accuracy, seconds in means.values())
    )
    plot(means, options.plot)


if __name__ == "__main__":
    main()
