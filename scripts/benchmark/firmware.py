"""Reproduces the tables of docs/int8.md on QEMU's Cortex-M4. Runs are kept, as by accuracy.py."""

import csv
import json
import math
import re
import statistics
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from accuracy import GROUPED, Lab, run_table
from board import ROOT, output_of, run_on_board
from layer_calls import measure
from measure import NAS, print_header, print_row

PRECISIONS = ["float32", "int8"]
WIDTHS = [16, 32, 64]
# The sizes of the axes, and the taps on each.
FILTERS = [([64], 3), ([64], 5), ([64], 9), ([16, 16], 3), ([16, 16], 5)]
CHIPS = {
    "hapt": [*GROUPED["hapt"], "budget.flash=8KiB", "budget.ram=8KiB"],
    "fsdd": ["budget.flash=16KiB", "budget.ram=32KiB"],
}


def layer_call(kind: str, width: int, size: list[int], taps: int) -> list[tuple[str, list[int]]]:
    """Gives the call that the export makes in each precision."""
    sweep = [*[1] * (3 - len(size)), *size, len(size), taps, 1]
    if kind != "Depthwise":
        dense = [width, width, *sweep]
        pointwise = ("pointwise_int8", [width, width, *size])
        return [("conv", dense), pointwise if taps == 1 else ("conv_int8", dense)]
    if len(size) > 1:
        return [(name, [width, *sweep]) for name in ("depthwise", "depthwise_int8")]
    sliding = [width, *size, taps, 1]
    three_taps = ("three_taps_int8", [width, *size, 1])
    return [("depthwise1d", sliding), three_taps if taps == 3 else ("depthwise1d_int8", sliding)]


def layers(_: Lab, names: list[str]) -> None:
    """Instructions for a multiply-add, at each of WIDTHS."""
    kinds = {"Ordinary": FILTERS, "Pointwise": [([64], 1)], "Depthwise": FILTERS}
    print_header("Convolution", "Taps", *PRECISIONS)
    for kind in names or kinds:
        for size, taps in kinds[kind]:
            calls = [call for width in WIDTHS for call in layer_call(kind, width, size, taps)]
            with tempfile.TemporaryDirectory() as folder:
                counts = np.reshape(measure(Path(folder), calls), (len(WIDTHS), -1))
            weights = np.array(WIDTHS) ** (1 if kind == "Depthwise" else 2) * taps ** len(size)
            ratios = counts.T / (weights * math.prod(size))
            figures = (", ".join(f"{ratio:.2f}" for ratio in row) for row in ratios)
            print_row(kind, "x".join([str(taps)] * len(size)), *figures)


def try_on_board(run: Path, test: str) -> list[float]:
    """Gives the instructions for a multiply-add and the estimate over the count, and the shares of
    cases on which the board's outputs and ONNX Runtime's label are those of `nas predict`."""
    best = json.loads((run / "result.json").read_text())["best"]
    cases = np.loadtxt(test, np.float32)[:, None, 1:]
    header, *rows = csv.reader(output_of(ROOT, NAS, "predict", "--quiet", run, test).splitlines())
    expected = np.array(rows)[:, [name.startswith("p_") for name in header]].astype(float)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output_of(ROOT, NAS, "export", run, "-o", folder / "model.c")
        cases.tofile(folder / "cases.bin")
        printed = run_on_board(folder, ROOT / "examples/board/run_cases.c")
        outputs = np.fromfile(folder / "outputs.bin", np.float32).reshape(expected.shape)
    instructions = int(re.findall(r"passes.* (\d+) instructions", printed)[0])
    theirs = onnxruntime.InferenceSession(run / "best.onnx").run(None, {"input": cases})[0]
    return [
        instructions / best["macs"],
        best["instructions"] / instructions,
        100 * np.isclose(outputs, expected, rtol=1e-6, atol=0).all(axis=1).mean(),  # 7 digits
        100 * (theirs.argmax(axis=1) == expected.argmax(axis=1)).mean(),
    ]


def models(lab: Lab, names: list[str]) -> None:
    """Searches within 6,000 parameters in both precisions."""
    titles = "Instructions", "Estimate", "Board agrees", "ONNX Runtime agrees"
    print_header("Data", *PRECISIONS, "Instructions in float32", *titles)
    rows = []
    for name in names or sorted(file.stem[:-6] for file in lab.data.glob("ucr/*_TRAIN.tsv")):
        scores, tried = [], []
        for precision in PRECISIONS:
            label, settings = (
                f"6k-{precision}",
                ["budget.params=6k", f"deploy.precision={precision}"],
            )
            scores.append(lab.run(name, label, *settings).score)
            tried.append(try_on_board(lab.runs / f"{name}-{label}-0", lab.source(name)["test"]))
        rows.append([*scores, tried[0][0], *tried[1]])
        print_row(name, *(f"{figure:.2f}" for figure in rows[-1]))
    print_row("Mean", *(f"{statistics.mean(column):.2f}" for column in zip(*rows, strict=True)))


def chips(lab: Lab, names: list[str]) -> None:
    costs = ["params", "flash", "code", "ram", "instructions"]
    print_header("Data and seed", "Test accuracy in %", *costs, "Processor time")
    for name in names or CHIPS:
        for seed in range(lab.seeds):
            outcome = lab.run_once(name, "int8", seed, [*CHIPS[name], "deploy.precision=int8"])
            best = json.loads((lab.runs / f"{name}-int8-{seed}/result.json").read_text())["best"]
            figures = [f"{outcome.score:.1f}", *(f"{best[cost]:,}" for cost in costs)]
            print_row(f"{name}, {seed}", *figures, f"{outcome.core_seconds:.0f} s")


if __name__ == "__main__":
    run_table(__doc__, [layers, models, chips])
