"""Small data sets and readers for the Python tests."""

import json

import numpy as np


def waves(count, shape=(20,), classes=3, seed=0):
    """Noisy waves far from mean 0 and variance 1, and their classes."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    angles = np.outer(labels + 1, np.linspace(0, 6, np.prod(shape))).reshape(count, *shape)
    values = 40 + 9 * np.sin(angles) + 6 * rng.normal(size=angles.shape)
    return values.astype(np.float32), labels


def marks(count, seed, length=64, margin=3):
    """Faint noise with a mark in each of two channels, 20 to 50 steps apart; which came first."""
    rng = np.random.default_rng(seed)
    values = 0.1 * rng.normal(size=(count, 2, length)).astype(np.float32)
    first, gaps = rng.integers(2, size=count), rng.integers(20, 51, count)
    starts = rng.integers(margin, length - margin - gaps)  # a filter can see the ends
    values[range(count), first, starts] += 1
    values[range(count), 1 - first, starts + gaps] += 1
    return values, first


def table(values, labels, separator="\t", end="\n"):
    rows = (
        [str(label), *map(repr, row.tolist())] for label, row in zip(labels, values, strict=True)
    )
    return "".join(separator.join(row) + end for row in rows)


def result_of(run):
    return json.loads((run / "result.json").read_text())


def metrics_of(run, phase=None):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if phase in (None, line["phase"])]


def state_of(checkpoint):
    with np.load(checkpoint) as entries:
        return json.loads(entries["state.json"])


def model_of(run):
    """The bytes that must not depend on how a run came about."""
    return (run / "best.json").read_bytes(), (run / "best.onnx").read_bytes()


def outputs_of(run):
    return *model_of(run), (run / "metrics.jsonl").read_bytes()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cell(name, channels, size, left, right, join="sum"):
    """Each side is its source followed by its steps."""
    return {
        "id": name,
        "channels": channels,
        "size": list(size),
        "join": join,
        "left": {"from": left[0], "chain": list(left[1:])},
        "right": {"from": right[0], "chain": list(right[1:])},
    }
