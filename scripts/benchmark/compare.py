"""Times nas and PyTorch in turns on the same configs, and prints the ratios.

PyTorch runs with the thread count and the oneDNN setting that suit it best on each config. Each
side's figure is its best turn, and a turn's is its median step.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import scaling
from measure import CONFIGS, CORES, Result, fastest, nas_bench, print_header, print_row, run_json

HERE = Path(__file__).resolve().parent
SEARCHES = ["tiny", "signal", "image", "odd-signal", "odd-image"]
RECURRENT = ["gru", "lstm"]
RETRAININGS = ["derived-signal", "derived-image", "separable-2k", "separable-20k", *RECURRENT]
NAMES = [*SEARCHES, *RETRAININGS, "scaling"]
# What keeps each of PyTorch's libraries from AVX-512.
ONLY_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}

Runner = Callable[[], Result]


def tuned_pytorch(kernels: str, script: str, *arguments: object) -> Runner:
    runners = [
        partial(
            run_json,
            sys.executable,
            HERE / script,
            *arguments,
            environment={"OMP_NUM_THREADS": str(threads), "ONEDNN": onednn}
            | (ONLY_AVX2 if kernels == "avx2" else {}),
        )
        for threads in sorted({1, CORES})
        for onednn in "10"
    ]
    return min(runners, key=lambda runner: runner()["step_ms"])


def in_turns(runners: list[Runner], turns: int) -> list[Result]:
    rounds = [[runner() for runner in runners] for _ in range(turns)]
    if len({(result["weights"], result["logits"]) for result in rounds[0]}) > 1:
        sys.exit(f"the networks differ: {rounds[0]}")
    return [fastest(results) for results in zip(*rounds, strict=True)]


def compare_searches(names: list[str], kernels: str, turns: int) -> None:
    print_header(
        "Search step", "Time", "Against `eager`", "Against `merged`", "Share of the GEMM rate",
        "Peak memory", "All cores against one",
    )  # fmt: skip
    for name in names:
        config = CONFIGS / f"{name}.yaml"
        nas = partial(nas_bench, config, f"kernels={kernels}")
        pytorch = partial(tuned_pytorch, kernels, "pytorch_step.py", config)
        ours, alone, eager, merged = in_turns(
            [nas, partial(nas, "threads=1"), pytorch("eager"), pytorch("merged")], turns
        )
        ms, gemm = ours["step_ms"], max(eager["gemm_gflops"], merged["gemm_gflops"])
        memory = ours["peak_rss_mb"]
        print_row(
            f"`{name}`",
            f"{ms:.3g} ms",
            f"{eager['step_ms'] / ms:.1f}x",
            f"{merged['step_ms'] / ms:.1f}x",
            f"{1e3 * merged['merged_gflop_per_step'] / ms / gemm:.0%} of {gemm:.0f} GFLOP/s",
            f"{memory} MB, {memory / eager['peak_rss_mb']:.0%} of `eager`",
            f"{alone['step_ms'] / ms:.2f}x",
        )


def least_ms(result: Result) -> float:
    """The time that a step's arithmetic or its memory traffic needs, whichever is longer."""
    arithmetic: float = result["gflop_per_step"] / result["gemm_gflops"]
    traffic: float = result["gb_per_step"] / result["copy_gb_per_second"]
    return 1e3 * max(arithmetic, traffic)


def compare_retrainings(names: list[str], kernels: str, turns: int) -> None:
    print_header("Retraining step", "Time", "Against PyTorch", "Share of the limit")
    for name in names:
        config = CONFIGS / f"{name}.yaml"
        nas = partial(nas_bench, config, f"kernels={kernels}")
        script = "pytorch_recurrent.py" if name in RECURRENT else "pytorch_retrain.py"
        pytorch = tuned_pytorch(kernels, script, config, 50)
        ours, theirs = in_turns([nas, pytorch], turns)
        ms = ours["step_ms"]
        share = ""
        if name not in RECURRENT:
            all_cores = {"OMP_NUM_THREADS": str(CORES)} | (ONLY_AVX2 if kernels == "avx2" else {})
            limit = least_ms(run_json(sys.executable, HERE / script, config, environment=all_cores))
            share = f"{limit / ms:.0%}"
        print_row(f"`{name}`", f"{ms:.3g} ms", f"{theirs['step_ms'] / ms:.1f}x", share)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--kernels", choices=["auto", "avx2"], default="auto", help="on both sides")
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such config: {', '.join(unknown)}")
    for compare, known in (compare_searches, SEARCHES), (compare_retrainings, RETRAININGS):
        if names := [name for name in known if name in options.names or not options.names]:
            compare(names, options.kernels, options.turns)
    if "scaling" in options.names or not options.names:
        scaling.report(options.turns)


if __name__ == "__main__":
    main()
