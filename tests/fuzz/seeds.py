"""Writes small sound inputs for the fuzzers to start from. Usage: seeds.py NAS FOLDER"""

import gzip
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
import soundfile
from PIL import Image

sys.path.insert(0, str(Path(__file__).parent.parent))
import onnx_cases
import writers

X = np.random.default_rng(0).normal(size=(10, 2, 3)).round(1)
X[1, 0, 1] = np.nan
Y = np.arange(10) % 2
ROWS = [[y, *writers.spell(x)] for x, y in zip(X, Y, strict=True)]
NAMED = [["", "Class", *"abcdef"], *([n, *row] for n, row in enumerate(ROWS))]
WHOLE = [[y, *range(n, n + 6)] for n, y in enumerate(Y)]


def log(time):
    rows = ([time(t + t // 20), t // 8, t / 4, t // 4, "xy"[t // 4 % 2]] for t in range(40))
    return writers.text([["time", "g", "a", "run", "label"], *rows])


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def image(mode, kind, **options):
    pixels = Image.fromarray(np.uint8(np.arange(60).reshape(4, 5, 3))).convert(mode)
    return saved(lambda file: pixels.save(file, kind, **options))


def data_seeds():
    """Each is a choice of keys in fuzz_data.c, and one or two files."""
    plain, values = writers.text(ROWS), writers.text(row[1:] for row in ROWS)
    quoted = writers.text([f'"{field}"' for field in row] for row in NAMED)
    german = "\ufeffTitle\r\n" + writers.text(NAMED, ";", "\r\n").replace(".", ",")
    yield from [(0, plain, values), (0, quoted, plain), (0, german), (7, german)]
    yield from [(0, gzip.compress(plain.encode(), mtime=0)), (8, "# " + writers.text(NAMED, " "))]
    yield from [(0, writers.text([range(7), *WHOLE], "\t")), (1, values, "label\n" + "a\nb\n" * 5)]
    yield 2, writers.text(row[::-1] for row in ROWS)
    for time in [str, lambda t: f"2024-01-31T12:00:{t:02d}.5+01:00", lambda t: f"9:{t:02d}"]:
        yield from ((choice, log(time)) for choice in (3, 4, 5, 9))
    yield 6, writers.long_table(X, Y)
    yield 0, writers.ts([x[:, : 3 - n % 2] for n, x in enumerate(X)], Y), writers.ts(X, Y, True)
    yield from [(0, "@targetLabel true\n@data\n1,2:0.5\n"), (0, writers.arff(X, Y))]
    yield 0, writers.arff(X[:, :1], Y)
    yield from ((choice, writers.text([[*"abcdef"], *X.reshape(10, 6)[2:]])) for choice in (10, 11))
    for save in np.save, np.savetxt:
        yield 1, values, saved(lambda f, save=save: save(f, X[:, 1]))
    for x, y in [(X, Y), (np.asfortranarray(X, ">f2"), Y.astype("U1")), (X > 0, Y.astype("S2"))]:
        yield 1, saved(lambda f, x=x: np.save(f, x)), saved(lambda f, y=y: np.save(f, y))
    yield 0, saved(lambda f: np.savez(f, x_train=X, y_train=Y, x_test=-X, y_test=Y))
    yield 8, saved(lambda f: np.savez_compressed(f, x=X, y=Y))
    yield 1, writers.idx(np.float32(X)), writers.idx(np.uint8(Y))
    yield 0, writers.cifar(np.zeros((1, 3072)), [3])
    pictures = [image(mode, "png") for mode in ("1", "P", "LA", "RGBA", "I;16")]
    for picture in [*pictures, image("L", "jpeg"), image("RGB", "jpeg", progressive=True)]:
        yield from [(0, picture), (2, writers.text(row[::-1] for row in ROWS), picture)]


def log_seeds():
    """Logs with marks, stray lines and odd times."""
    plain = log(str)
    lines = plain.splitlines()
    forms = [
        plain,
        "".join(f"12:00:01.123 -> [{line}];\n" for line in lines),
        "Ready\n" + "".join(f"a:{t / 4} n: {t} label={t // 20}\n" for t in range(40)),
        "Title,1,2,3,4\n" + plain + "4,x\n" + plain + "7,1",
        "\n".join([lines[0] + ",Comment", *lines[:0:-1]]),
        writers.text([[*"tuv", "class"], *([t // 2, t % 2, t / 3, t % 2] for t in range(40))]),
        writers.text([t // 20, t // 4 * 50 + t % 4, t % 7 / 3, t // 10 % 2] for t in range(40)),
        log(lambda t: f"12 Mar 2024 23:56:{t:02d}:020"),
    ]
    yield from ((choice, form) for form in forms for choice in (3, 12, 13, 14, 17))
    yield 15, plain.replace("a,", "µ,").encode("cp1252")
    yield (
        16,
        writers.text(NAMED).encode("utf-16"),
        writers.text(r[::-1] for r in NAMED).encode("utf-16"),
    )


def recording_seeds():
    """Recordings in JSON and arrays, each also as new data for a log, and a turned picture."""
    steps, labels = np.arange(40.0).reshape(20, 2) % 7, np.arange(20) // 10
    payload = {
        "interval_ms": 20,
        "sensors": [{"name": "a"}, {"name": "g"}],
        "values": steps.tolist(),
    }
    named = {"time": np.arange(20) / 50, "a": steps[:, 0], "g": steps[:, 1], "label": labels}
    exif = Image.Exif()
    exif[0x0112] = 6
    for file in [
        json.dumps({"payload": payload}),
        saved(lambda f: np.savez(f, **named)),
        saved(lambda f: np.savez(f, x=steps, y=labels.astype("U1"))),
        saved(lambda f: np.save(f, steps)),
    ]:
        yield from [(3, file), (13, file), (12, log(str), file), (13, log(str), file)]
    picture = image("RGB", "jpeg", exif=exif)
    yield from [(0, picture), (2, writers.text(row[::-1] for row in ROWS), picture)]


def sound_seeds():
    """Sound with a label, and as new data for a log."""
    samples = np.sin(np.arange(80.0)).reshape(40, 2) / 2
    for rate, kind, subtype in (
        (50, "WAV", "PCM_16"),
        (100, "WAV", "FLOAT"),
        (8000, "FLAC", "PCM_16"),
    ):
        file = saved(
            lambda f, r=rate, k=kind, s=subtype: soundfile.write(f, samples, r, s, format=k)
        )
        yield from [(1, file, "a\n"), (12, log(str), file), (13, log(str), file)]


def matlab_seeds():
    steps = {"run": {"a": np.arange(20.0) % 7, "label": np.arange(20) // 10}}
    for packs in False, True:
        for choice, arrays in [
            (0, {"X": X, "y": Y}),
            (0, {"x": np.int16(X > 0), "y": Y.astype("U1").astype(object)}),
            (0, {"x_train": np.float32(X), "y_train": Y.astype("U1")}),
            (3, steps),
        ]:
            file = saved(lambda f, a=arrays, p=packs: scipy.io.savemat(f, a, do_compression=p))
            yield choice, b"MATLAB 5.0".ljust(116) + file[116:]  # without the date


def encode(choice, *files):
    return bytes([choice]) + b"\n==\n".join(f.encode() if isinstance(f, str) else f for f in files)


CONFIG = """
data: {train: [a.csv], window: 4, stride: 2, group: g, channels: [a], test: [0], shape: [1, 4]}
space: {depth: 1, ensembles: {conv: &few [conv3], head: [mean]}}
search: {graphs: 1, epochs: 1, plain: no}
retrain: {epochs: 1}
"""


def model_seed(nas, precision):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.csv").write_text(log(str))
        cell = "{id: c, channels: 2, size: [4], left: {from: in, chain: [conv, norm, activation]}"
        cell += ", right: {from: in, chain: [conv]}, join: sum}"
        (folder / "c.yaml").write_text(CONFIG.replace("depth: 1", f"cells: [{cell}]"))
        command = [nas, "search", folder / "c.yaml", "-q", "-o", folder / "run"]
        command.append(f"--set=deploy.precision={precision}")
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return (folder / "run/best.onnx").read_bytes()


def onnx_seeds():
    """Small uses of every operator. In every other one, the first tensor is an input."""
    yield from (
        onnx_cases.parsed(body).SerializeToString() for body in onnx_cases.PROGRAMS.values()
    )
    for seed in range(60):
        draw = onnx_cases.Draw(seed, [13, 22, 24][seed % 3])
        cases = [getattr(draw, family)() for family in onnx_cases.FAMILIES]
        kind, direction = ["RNN", "GRU", "LSTM"][seed % 3], ["forward", "bidirectional"][seed % 2]
        rng = np.random.default_rng(seed)
        cases.append(onnx_cases.recurrent_case(rng, kind, direction, seed < 20, (4, 3, 3, 3)))
        for case in cases:
            model = onnx_cases.model_of_cases([case], draw.opset)
            if seed % 2:
                model.graph.input.append(onnx_cases.declare("x0_0", case.inputs[0]))
                del model.graph.initializer[0]
            if model.ByteSize() < 1000:
                yield model.SerializeToString()


def main(nas, folder):
    examples = (Path(__file__).parents[2] / "configs").glob("*.yaml")
    seeds = {
        "data": [encode(*seed) for seed in data_seeds()],
        "data-logs": [encode(*seed) for seed in log_seeds()],
        "data-recordings": [encode(*seed) for seed in recording_seeds()],
        "data-sound": [encode(*seed) for seed in sound_seeds()],
        "data-matlab": [encode(*seed) for seed in matlab_seeds()],
        "config": [CONFIG.encode(), *(path.read_bytes() for path in sorted(examples))],
        "model": [model_seed(nas, precision) for precision in ("float32", "int8")],
    }
    seeds["onnx"] = [*seeds["model"], *onnx_seeds()]
    for target, inputs in seeds.items():
        (Path(folder) / target).mkdir(parents=True, exist_ok=True)
        for n, content in enumerate(inputs):
            (Path(folder) / target / f"seed-{n}").write_bytes(content)


if __name__ == "__main__":
    main(*sys.argv[1:])
