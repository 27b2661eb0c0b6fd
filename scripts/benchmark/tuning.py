"""Tunes a run to each held-out person of HAPT, and scores it on that person's other recordings."""

import argparse
import gzip
import itertools
import json
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import NAS, print_header, print_row

ROWS_A_MINUTE = 50 * 60


def tune(run: Path, recordings: list[Path], minutes: float, settings: list[str]) -> list[float]:
    """The minutes of data, the accuracy before and after in %, and the processor's seconds."""
    first, *others = recordings
    with tempfile.TemporaryDirectory() as folder, gzip.open(first, "rt") as lines:
        rows = [*itertools.islice(lines, 1 + int(minutes * ROWS_A_MINUTE))]
        data, tuned = Path(folder, "person.csv"), Path(folder, "tuned")
        data.write_text("".join(rows))
        keys = ["threads=1", f"data.test={json.dumps([*map(str, others)])}", *settings]
        command = [NAS, "tune", run, data, "-o", tuned, *(f"--set={key}" for key in keys)]
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*map(str, command), "--quiet"], check=True, stdout=subprocess.DEVNULL)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
        scores = json.loads((tuned / "result.json").read_text())["best"]["tuning"]
    before, after = (100 * scores[when]["accuracy"] for when in ("before", "after"))
    return [len(rows) / ROWS_A_MINUTE, before, after, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run on hapt/train")
    parser.add_argument("people", type=Path, help="hapt/test, with files named expNN_userNN")
    parser.add_argument("--minutes", type=float, default=60, help="the most of the first recording")
    parser.add_argument("--set", action="append", default=[], help="passed on to nas tune")
    options = parser.parse_args()
    people: dict[str, list[Path]] = {}
    for path in sorted(options.people.resolve().glob("exp*_user*.csv.gz")):
        people.setdefault(path.name.split("user")[1][:2], []).append(path)
    print_header("Person", "Minutes", "Before, in %", "After, in %", "Processor time, in s")
    rows = []
    for person, recordings in people.items():
        rows.append(tune(options.run, recordings, options.minutes, options.set))
        print_row(person, *(f"{figure:.1f}" for figure in rows[-1]))
    print_row("Mean", *(f"{statistics.mean(column):.1f}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
