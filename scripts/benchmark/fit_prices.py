"""Fits search/firmware/prices.h: the instructions of each loop of the C export on a Cortex-M4.

    .venv/bin/python scripts/benchmark/fit_prices.py build/tests/turns

It calls each function on the emulated board with random sizes, fits the prices to two thirds of
those calls, and prints how far they miss the others. Run it after any change in layers/.
"""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from board import ROOT, compile_for_board, output_of
from layer_calls import ACTIVATIONS, PRELUDE, PROCEDURES, caller, line, measure
from scipy.optimize import nnls  # type: ignore[import-untyped]

CALLS = 150


def fit(turns_program: str, name: str, calls: list[list[int]], counts: list[int]) -> str:
    """Gives a row of prices. The fit is for the relative error, but a tick is 40 instructions."""
    procedure = "activate" if name in ACTIVATIONS else name
    text = "".join(f"{procedure} {' '.join(map(str, numbers))}\n" for numbers in calls)
    printed = subprocess.check_output([turns_program], input=text, text=True)
    turns, measured = np.loadtxt(printed.splitlines()), np.array(counts)
    scale, fitted = measured + 2000.0, CALLS * 2 // 3
    prices = nnls((turns / scale[:, None])[:fitted], (measured / scale)[:fitted], maxiter=9999)[0]
    errors = 100 * ((turns @ prices - measured) / scale)[fitted:]
    print(f"{name:18} {errors.min():+5.1f}% to {errors.max():+5.1f}%")
    return ", ".join(f"{price:.4g}" for price in np.trim_zeros(prices.round(3), "b"))


def code_parts(folder: Path, names: list[str]) -> str:
    """Compiles each call alone, to see which functions it needs."""
    users: dict[str, list[str]] = defaultdict(list)
    sizes: dict[str, int] = {}
    for name in names:
        (folder / "one.c").write_text(PRELUDE + caller(name))
        compile_for_board(folder, "-c", "one.c")
        symbols = output_of(folder, "arm-none-eabi-nm", "-S", "one.o")
        for size, function in re.findall(r"^\w+ (\w+) t (model_\w+)", symbols, re.M):
            users[function].append(name)
            sizes[function] = int(size, 16)

    def bits(kind: str, own: list[str]) -> str:
        return " | ".join(f"1ULL << {kind}_{name.upper()}" for name in own) or "0"

    return "".join(
        f"{{{sizes[function]}, {bits('PROCEDURE', [n for n in own if n in PROCEDURES])}, "
        f"{bits('ACTIVATION', [n for n in own if n in ACTIVATIONS])}}},\n"
        for function, own in users.items()
    )


def main() -> None:
    names = [*PROCEDURES, *ACTIVATIONS]
    calls = [(name, PROCEDURES.get(name, ("", line))[1]()) for name in names for _ in range(CALLS)]
    with tempfile.TemporaryDirectory() as scratch:
        counts, parts = measure(Path(scratch), calls), code_parts(Path(scratch), names)
    rows = {"PROCEDURE": "", "ACTIVATION": ""}
    for i, name in enumerate(names):
        own, kind = slice(i * CALLS, (i + 1) * CALLS), list(rows)[name in ACTIVATIONS]
        prices = fit(sys.argv[1], name, [numbers for _, numbers in calls[own]], counts[own])
        rows[kind] += f"[{kind}_{name.upper()}] = {{{prices}}},\n"
    header = ROOT / "search/firmware/prices.h"
    header.write_text(
        "// Written by scripts/benchmark/fit_prices.py, for instructions.c alone.\n\n"
        + "".join(
            f"static const double {kind.lower()}_prices[{kind}_COUNT][MAX_LOOPS] = {{\n"
            f"{text}}};\n\n"
            for kind, text in rows.items()
        )
        + f"static const CodePart code_parts[] = {{\n{parts}}};\n"
    )
    subprocess.run(["clang-format", "-i", header], check=True)


if __name__ == "__main__":
    main()
