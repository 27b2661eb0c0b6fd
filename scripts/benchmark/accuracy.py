"""Reproduces the tables of docs/results.md. Runs are kept, so a pass can stop and go on later."""

import argparse
import json
import resource
import statistics
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import NAS, ROOT, print_header, print_row

FASHION = Path("/usr/share/datasets/fashion-mnist")
# Half of the UCR sets, small and large, with few classes and many.
COMPARED = ["Adiac", "ArrowHead", "CricketX", "ECG200", "MedicalImages", "SwedishLeaf"]
# The generator, the recipe and the compute are the same for all; only the search differs.
EQUAL_COMPUTE = ["search.time_limit=60s", "threads=1"]
CONTESTANTS = {
    "darts": ["search.method=darts", "search.plain=false"],
    "darts2": ["search.method=darts2", "search.plain=false"],
    "gumbel": ["search.method=gumbel", "search.plain=false"],
    "dirichlet": ["search.method=dirichlet", "search.plain=false"],
    "random": ["search.method=random", "search.plain=false"],
    "largest": ["search.method=largest", "search.plain=false"],
    "plain": ["space.preset=plain"],
}
COLUMNS = ["Test accuracy in %, or RMSE", "Parameters", "Time", "Processor time"]
# The two rows that have limits in place of the defaults.
LIMITS = {
    "Fashion-MNIST": ["budget.params=100k", "search.time_limit=8m"],
    "SwedishLeaf": ["budget.params=3000", "search.time_limit=20s"],
}
# Sets whose test cases come from other people or machines, and the settings that read them.
GROUPED = {
    "har": ["data.group=subject_train"],
    "hapt": ["data.group=subject", "data.window=128", "data.stride=64"],
    "mitbih": ["data.group=record_train"],
    "bearings": ["data.group=rpm_train"],
}
# Four sets whose accuracy depends much on size, and eight with many cases or many classes.
SMALL = ["MNIST-1D", "SwedishLeaf", "FiftyWords", "CricketX"]
OTHER_SMALL = [
    "Adiac",
    "ChlorineConcentration",
    "EOGVerticalSignal",
    "InsectWingbeatSound",
    "LargeKitchenAppliances",
    "MedicalImages",
    "OSULeaf",
    "Phoneme",
]
# Tasks with the budgets of a microcontroller.
CHIPS = {
    "har": [*GROUPED["har"], "budget.macs=50k", "budget.ram=10kB"],
    "fsdd": ["budget.params=10k", "budget.ram=32KiB"],
    "cmapss": ["data.group=engine_train", "data.task=regression", "budget.params=2000"],
    "cifar10-jpeg": ["budget.params=78k", "budget.macs=12.5M", "search.time_limit=60m"],
}
SPEAKERS = ["george", "jackson", "lucas", "nicolas", "theo", "yweweler"]
BASELINES = {"default": [], "plain": ["space.preset=plain"], "random": ["search.method=random"]}
SPACES = {
    "default": [],
    "offered": ["space.ensembles.recurrent=[rnn, gru, lstm, bigru, bilstm]"],
    "sequence": ["space.preset=sequence"],
}


@dataclass
class Outcome:
    score: float  # accuracy in %, or RMSE
    params: float
    seconds: float
    core_seconds: float


def mean_of(outcomes: Iterable[Outcome]) -> Outcome:
    columns = zip(*(vars(outcome).values() for outcome in outcomes), strict=True)
    return Outcome(*map(statistics.mean, columns))


class Lab:
    def __init__(self, options: argparse.Namespace) -> None:
        self.data: Path = options.data.resolve()
        self.runs: Path = options.runs
        self.seeds: int = options.seeds
        self.settings: list[str] = options.set

    def source(self, name: str) -> dict[str, str]:
        if name == "MNIST-1D":
            return {"train": str(self.data / "mnist1d/mnist1d.npz")}
        if name == "Fashion-MNIST":
            parts = {"train": "train", "test": "t10k"}
            return {k: str(FASHION / f"{v}-images-idx3-ubyte.gz") for k, v in parts.items()}
        if name in ("hapt", "fsdd", "cifar10-jpeg"):
            return {part: str(self.data / name / part) for part in ("train", "test")}
        if name == "cmapss":
            return {"train": str(self.data / "cmapss/fd001.npz")}
        if name in (*GROUPED, "natops"):
            return {"train": str(self.data / f"{name}.npz")}
        if (archive := self.data / "ucr" / f"{name}.npz").exists():
            return {"train": str(archive)}
        train = next(
            f
            for d in ("ucr", "multivariate", "regression")
            for f in (self.data / d).glob(f"{name}_TRAIN.*")
        )
        return {"train": str(train), "test": str(train).replace("_TRAIN", "_TEST")}

    def run_once(
        self, name: str, label: str, seed: int, settings: list[str], program: Path = NAS
    ) -> Outcome:
        folder = self.runs / f"{name}-{label}-{seed}"
        timing = folder / "core-seconds.txt"
        if not timing.exists():
            subprocess.run(["rm", "-rf", folder], check=True)
            self.runs.mkdir(parents=True, exist_ok=True)
            config = self.runs / f"{folder.name}.yaml"
            config.write_text(json.dumps({"seed": seed, "data": self.source(name)}))
            options = [f"--set={setting}" for setting in settings + self.settings]
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [str(program), "search", str(config), "-o", str(folder), "--quiet", *options]
            subprocess.run(command, check=True, capture_output=True)
            timing.write_text(str(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before))
        result: Any = json.loads((folder / "result.json").read_text())
        test = result["best"]["test"]
        score = test["rmse"] if "rmse" in test else 100 * test["accuracy"]
        return Outcome(
            score, result["best"]["params"], result["seconds"], float(timing.read_text())
        )

    def run(self, name: str, label: str = "default", *settings: str) -> Outcome:
        return mean_of(
            self.run_once(name, label, seed, list(settings)) for seed in range(self.seeds)
        )


def print_outcome(name: str, outcome: Outcome) -> None:
    figures = f"{outcome.score:.4g}", f"{outcome.params:,.0f}", f"{outcome.seconds:.0f} s"
    print_row(name, *figures, f"{outcome.core_seconds:.0f} s")


def ucr(lab: Lab, names: list[str]) -> None:
    files = [*lab.data.glob("ucr/*_TRAIN.tsv"), *lab.data.glob("ucr/*.npz")]
    every = sorted(file.stem.split("_")[0] for file in files)
    print_header("Data", *COLUMNS)
    outcomes = []
    for name in names or every:
        outcomes.append(lab.run(name))
        print_outcome(name, outcomes[-1])
    print_outcome("Mean", mean_of(outcomes))


def others(lab: Lab, names: list[str]) -> None:
    every = ["MNIST-1D", "JapaneseVowels", "natops", "fsdd", "Covid3Month", "CardanoSentiment"]
    every += LIMITS
    print_header("Data", *COLUMNS)
    for name in names or every:
        label = "limited" if name in LIMITS else "default"
        print_outcome(name, lab.run(name, label, *LIMITS.get(name, [])))


def methods(lab: Lab, names: list[str]) -> None:
    print_header("Method", *COMPARED, "Mean", "Parameters", "Processor time")
    for method in names or CONTESTANTS:
        settings = CONTESTANTS[method] + EQUAL_COMPUTE
        outcomes = [lab.run(name, method, *settings) for name in COMPARED]
        mean = mean_of(outcomes)
        scores = (f"{outcome.score:.1f}" for outcome in [*outcomes, mean])
        print_row(f"`{method}`", *scores, f"{mean.params:,.0f}", f"{mean.core_seconds:.0f} s")


def budget(lab: Lab, names: list[str]) -> None:
    """The default search and its two baselines, within 2,000 parameters."""
    print_header("Data", *(f"`{label}`" for label in BASELINES))
    for group in [names] if names else [SMALL, OTHER_SMALL]:
        rows = []
        for name in group:
            rows.append(
                [
                    lab.run(name, f"2k-{label}", "budget.params=2000", *settings)
                    for label, settings in BASELINES.items()
                ]
            )
            print_row(name, *(f"{outcome.score:.1f}" for outcome in rows[-1]))
        means = [mean_of(column) for column in zip(*rows, strict=True)]
        print_row("Mean", *(f"{mean.score:.1f}" for mean in means))
        print_row("Processor time", *(f"{mean.core_seconds:.0f} s" for mean in means))


def chips(lab: Lab, names: list[str]) -> None:
    print_header("Data and seed", *COLUMNS)
    for name in names or CHIPS:
        for seed in range(lab.seeds):
            print_outcome(f"{name}, {seed}", lab.run_once(name, "chip", seed, CHIPS[name]))


def speakers(lab: Lab, names: list[str]) -> None:
    """Spoken digits, trained on five speakers and tested on the sixth."""
    print_header("Speaker", *COLUMNS)
    files = {name: f"{lab.data}/fsdd/*/*/*_{name}_*.wav" for name in SPEAKERS}
    for name in names or SPEAKERS:
        others = json.dumps([files[other] for other in SPEAKERS if other != name])
        print_outcome(
            name, lab.run("fsdd", name, f"data.train={others}", f"data.test={files[name]}")
        )


def sizes(lab: Lab, names: list[str]) -> None:
    """The five models of one run, each beside a run whose budget is its size."""
    print_header("Data", "Seed", "Parameters", "In one run", "Alone", "Times as long as alone")
    for name in names or SMALL:
        for seed in range(lab.seeds):
            together = lab.run_once(name, "sizes", seed, ["search.sizes=5"])
            result = lab.runs / f"{name}-sizes-{seed}/result.json"
            for place, size in enumerate(json.loads(result.read_text())["best"]["sizes"]):
                limit = 20000 >> place
                alone = lab.run_once(name, f"within-{limit}", seed, [f"budget.params={limit}"])
                scores = f"{100 * size['test']['accuracy']:.1f}", f"{alone.score:.1f}"
                ratio = f"{together.core_seconds / alone.core_seconds:.2f}"
                print_row(name, str(seed), f"{size['params']:,}", *scores, ratio)


def recurrent(lab: Lab, names: list[str]) -> None:
    print_header("Data and space", *COLUMNS)
    for name in names or ["JapaneseVowels", "MNIST-1D"]:
        for label, settings in SPACES.items():
            print_outcome(f"{name}, {label}", lab.run(name, label, *settings))


def grouped(lab: Lab, names: list[str]) -> None:
    print_header("Data", "Seed", "Metric", "Expected, in %", "Test, in %", "Processor time")
    for name in names or GROUPED:
        for seed in range(lab.seeds):
            outcome = lab.run_once(name, "default", seed, GROUPED[name])
            result = lab.runs / f"{name}-default-{seed}/result.json"
            best: Any = json.loads(result.read_text())["best"]
            metric = best["metric"]
            expected = " to ".join(f"{100 * end:.1f}" for end in best["expected"][metric])
            test = f"{100 * best['test'][metric]:.1f}"
            print_row(name, str(seed), metric, expected, test, f"{outcome.core_seconds:.0f} s")


def run_table(description: str, every: list[Callable[[Lab, list[str]], None]]) -> None:
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that docs/results.md describes")
    parser.add_argument("table", choices=tables)
    parser.add_argument("names", nargs="*", help="only these rows")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], help="passed on to every run")
    parser.add_argument("--runs", type=Path, default=ROOT / "runs/accuracy")
    options = parser.parse_args()
    tables[options.table](Lab(options), options.names)


if __name__ == "__main__":
    run_table(__doc__, [ucr, others, budget, chips, speakers, sizes, methods, recurrent, grouped])
