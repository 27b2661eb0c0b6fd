"""Plots accuracy against flash, for the six sizes of one int8 run on each set."""

import json

from accuracy import Lab, run_table
from matplotlib import pyplot, ticker  # type: ignore[import-not-found]
from measure import ROOT, print_header, print_row

SETS = ["SwedishLeaf", "FiftyWords", "CricketX"]


def sizes(lab: Lab, names: list[str]) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nas"})
    figure, axes = pyplot.subplots(figsize=(6.5, 2.8), layout="constrained")
    print_header("Data", "Parameters", "Flash, KiB", "Test accuracy in %")
    for name in names or SETS:
        lab.run_once(name, "int8-sizes", 0, ["deploy.precision=int8", "search.sizes=6"])
        result = json.loads((lab.runs / f"{name}-int8-sizes-0/result.json").read_text())
        points = []
        for size in result["best"]["sizes"]:
            points.append((size["flash"] / 1024, 100 * size["test"]["accuracy"]))
            print_row(name, f"{size['params']:,}", *(f"{value:.1f}" for value in points[-1]))
        label = f"{name}, {len(result['best']['test']['by_class'])} classes"
        axes.plot(*zip(*points, strict=True), "o-", label=label)
    axes.set_xscale("log", base=2)
    axes.set(xlabel="Flash for the int8 model's constants, KiB", ylabel="Test accuracy, %")
    axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(ROOT / "docs/sizes.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    run_table(__doc__, [sizes])
