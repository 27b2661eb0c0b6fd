"""Logs as devices write them give the same windows as a clean one."""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from writers import text

ROWS, WINDOW = 600, 20
X = np.random.default_rng(0).normal(size=(ROWS, 3)).round(3)
Y = [["sit", "walk"][n // 100 % 2] for n in range(ROWS)]
NAMES = ["u", "v", "w", "label"]
BODY = [[*x, y] for x, y in zip(X.tolist(), Y, strict=True)]
START = datetime(2024, 3, 31, 23, 59, 55)


def windows_of(values, window=WINDOW):
    return np.float32(values).reshape(-1, window, values.shape[1]).swapaxes(1, 2)


def lines(form, header=True):
    return "".join(form(n, row) + "\n" for n, row in enumerate([NAMES] * header + BODY))


def joined(row, separator=","):
    return separator.join(map(str, row))


def pairs(form, separator):
    def line(n, row):
        return separator.join(form % pair for pair in zip(NAMES, row, strict=True))

    return lines(line, header=False)


def with_column(name, value, place=0):
    """Without a name there is no header."""
    rows = [[*row[:place], value(n), *row[place:]] for n, row in enumerate(BODY)]
    return text([[*NAMES[:place], name, *NAMES[place:]]] * bool(name) + rows)


def stamped(form):
    return with_column("when", lambda n: '"' + (START + timedelta(0, n)).strftime(form) + '"')


def with_lines(strays, header=True):
    """`strays` maps a row to the text that comes before it."""
    body = "".join(strays.get(n, "") + joined(row) + "\n" for n, row in enumerate(BODY))
    return text([NAMES] * header) + body + strays.get(ROWS, "")


JITTER = np.cumsum(np.random.default_rng(1).integers(18, 23, ROWS))
FORMS = {
    "closing semicolons": lines(lambda n, row: joined(row) + ";"),
    "a closing semicolon after a number": text(([r[3], *r[:3]] for r in BODY), end="; \r\n"),
    "brackets": lines(lambda n, row: f"[{joined(row, ', ')}]", header=False),
    "a serial monitor": lines(lambda n, row: f"12:00:{n // 50:02}.{n % 50:03} -> {joined(row)}"),
    "a serial monitor and tabs": lines(lambda n, r: "12:00:01.123 -> " + joined(r, "\t"), False),
    "a terminal's stamps": lines(
        lambda n, row: f"[2024-03-01 12:00:01.123] {joined(row)};;", False
    ),
    "another monitor": lines(lambda n, row: f"12:00:01.123 > {joined(row)}", False),
    "a packet's number": with_column("pkt", lambda n: n // 12 % 16, 1),
    "a time in three columns": text(
        [["h", "m", "s", *NAMES], *([9, n // 60, n % 60, *r] for n, r in enumerate(BODY))]
    ),
    "ctime": stamped("%a %b %d %H:%M:%S %Y"),
    "pairs": pairs("%s:%s", ","),
    "pairs with equals signs": pairs("%s=%s", " "),
    "pairs with spaces": "Sensor ready: 104 Hz\n" + pairs("%s: %s", " "),
    "pairs with spaces and tabs": pairs("%s = %s", "\t"),
    "milliseconds without a name": with_column("", lambda n: 5000 + JITTER[n]),
    "milliseconds in the middle": with_column("tick", lambda n: JITTER[n], 2),
    "seconds since 1970": with_column("utc", lambda n: 1_700_000_000 + n // 50, 3),
    "a counter of 8 bits": with_column("n", lambda n: (n + 7) % 256),
    "a counter that wraps at 50": with_column("packet", lambda n: (n + 7) % 50),
    "a counter of 4 bits": with_column("n", lambda n: n % 16),
    "a counter of 4 bits at the end": with_column("n", lambda n: n % 16, 4),
    "a row number at the end, without a header": with_column("", lambda n: n + 1, 4),
    "an id": with_column("wearer", lambda n: [17, 4, 9][n // 200], 1),
    "milliseconds after a colon": with_column("t", lambda n: f"14:07:{n // 50:02}:{n % 50 * 20}"),
    "a month's name": stamped("%d %b %Y %H:%M:%S"),
    "a month's name and dashes": stamped("%d-%b-%Y %H:%M:%S.000"),
    "a month's name first": stamped("%B %d, %Y %I:%M:%S %p"),
    "a day's name": stamped("%a, %d %b %Y %H:%M:%S +0000"),
    "bursts": with_column("time", lambda n: n // 8 * 160 + n % 8),
    "newest first": text([["time", *NAMES], *reversed([[n / 50, *r] for n, r in enumerate(BODY)])]),
    "newest first, without a header": text(reversed([[n / 50, *r] for n, r in enumerate(BODY)])),
    "a long preamble": "".join(f"Setting {n}: on, as usual\n" for n in range(900)) + with_lines({}),
    "a preamble of numbers": "Rate,100,100,100\nGain,2,2,2\n" + with_lines({}),
    "banners": with_lines({0: "Booting\n", 40: "Reset\nIMU ok, 104 Hz\n", ROWS: "Done\n"}, False),
    "a banner as wide as the rows": with_lines({400: "one,two,three,four\n"}),
    "files joined with cat": with_lines({n: "\ufeff" + text([NAMES]) for n in (20, 300)}),
    "a cut first and last line": with_lines({0: "3,0.5,sit\n", ROWS: "0.25,-"}, header=False),
    "a last line cut in a number": text([r[3], *r[:3]] for r in BODY) + "sit,0.1,0.2,-",
    "lines run together": with_lines({60: "1,2,31,2,3,sit\n", 500: "1,2\n"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(load, tmp_path, form):
    (tmp_path / "log").write_bytes(FORMS[form].encode())
    loaded = load("log", window=WINDOW)
    np.testing.assert_array_equal(loaded.x, windows_of(X))
    assert loaded.labels == Y[::WINDOW]


def test_a_stray_line_breaks_the_window(load, tmp_path):
    (tmp_path / "log").write_text(with_lines({30: "1,2\n"}))
    loaded = load("log", window=WINDOW)
    np.testing.assert_array_equal(loaded.x, windows_of(np.r_[X[:20], X[30:590]]))
    assert "1 stray line left out, such as line 32 of log" in loaded.notes


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (with_lines(dict.fromkeys(range(5, ROWS, 9), "1,2\n")), "line 7 has 2 fields"),
        (with_lines({300: "w,v,u,label\n"}), "line 302 is a header with other columns"),
        (with_lines({300: "a,b,w,label\n"}), "line 302 is a header with other columns"),
        (with_lines({300: "1,2.3.4,5,sit\n"}), "line 302, column 'v': '2.3.4' is not a number"),
        (text(np.random.default_rng(0).integers(0, [9, 900, 900], (99, 3))), "neither the first"),
    ],
    ids=[
        "too many strays",
        "another order",
        "other names",
        "a bad number",
        "channels of whole numbers",
    ],
)
def test_refusals(nas, content, words):
    (nas.folder / "log").write_text(content)
    assert words in nas.refusal("check", "log", "--set=data.window=20")


def test_skip_rows_passes_over_a_preamble_like_the_data(load, tmp_path):
    (tmp_path / "log").write_text(text(BODY[:7]) + "\n" + with_lines({}))
    np.testing.assert_array_equal(load("log", window=WINDOW, skip_rows=8).x, windows_of(X))


def test_channels_overrule_bookkeeping(load, tmp_path):
    (tmp_path / "log").write_text(with_column("n", lambda n: n, 1))
    assert "without column 'n', which counts" in load("log", window=WINDOW).notes
    assert load("log", window=WINDOW, channels=["n"]).x.ravel().tolist() == [*range(ROWS)]


@pytest.mark.parametrize(
    "value",
    [lambda n: round(np.sin(n / 300), 4), lambda n: 21 + n // 230, lambda n: n % 37 / 10],
    ids=["slow wave", "whole degrees", "sawtooth"],
)
def test_a_slow_channel_is_no_bookkeeping(load, tmp_path, value):
    (tmp_path / "log").write_text(with_column("heat", value, 1))
    assert load("log", window=WINDOW).x.shape[1] == 4


def test_a_falling_first_column_is_no_clock(load, tmp_path):
    (tmp_path / "log").write_text(with_column("charge", lambda n: 100 - n / 20 + X[n, 0] / 200))
    np.testing.assert_array_equal(load("log", window=WINDOW).x[:, 1:], windows_of(X))


def test_times_since_1970_settle_their_unit(load, tmp_path):
    (tmp_path / "log").write_text(with_column("time", lambda n: 1_700_000_000_000 + n))
    assert "from about 1000 to 25 Hz" in load("log", window=2, rate=25).notes


def test_numbers_with_a_unit_are_not_dropped_in_silence(load, tmp_path):
    (tmp_path / "log").write_text(with_column("heat", lambda n: f"{n % 7}.5 C", 1))
    assert "column 'heat' is left out as text" in load("log", window=WINDOW).warnings[0]


@pytest.mark.parametrize(
    ("name", "keys"), [("subject", {}), ("unit", {}), ("unit", {"group": "unit"})]
)
def test_subjects_whose_rows_alternate(load, tmp_path, name, keys):
    order = np.arange(ROWS).reshape(3, -1).T.ravel()
    rows = [[n % 200 / 50, n // 200, *BODY[n]] for n in order]
    (tmp_path / "log").write_text(text([["time", name, *NAMES], *rows]))
    loaded = load("log", window=WINDOW, **keys)
    np.testing.assert_array_equal(loaded.x, windows_of(X))
    assert loaded.labels == Y[::WINDOW]


def uneven(seconds, rate, seed, unit=1):
    """Two slow waves at uneven times, with their times and labels."""
    steps = np.random.default_rng(seed).uniform(0.5, 1.5, int(seconds * rate)) / rate
    times = np.r_[0, np.cumsum(steps)]
    labels = np.where(times // 4 % 2, "fast", "slow")
    values = np.sin(times * np.where(labels == "fast", 14, 5)), np.cos(times)
    rows = zip(times * unit, *values, labels, strict=True)
    return times, values, text([["stamp", "u", "v", "label"], *rows])


@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
def test_resampling_interpolates(load, tmp_path, unit):
    times, values, content = uneven(20, 40, 0, unit)
    (tmp_path / "log").write_text(content)
    loaded = load("log", window=50, rate=50, time="stamp")
    grid = np.arange(len(loaded.x) * 50) / 50
    assert times[-1] - grid[-1] < 1
    expected = np.stack([np.interp(grid, times, channel) for channel in values], 1)
    np.testing.assert_allclose(loaded.x, windows_of(expected, 50), atol=1e-5)


def test_a_lower_rate_does_not_alias(load, tmp_path):
    rows = ([n / 1000, np.cos(2 * np.pi * n / 10) + 3, Y[n // 10]] for n in range(6000))
    (tmp_path / "log").write_text(text([["time", "u", "label"], *rows]))
    np.testing.assert_allclose(load("log", window=20, rate=100).x.ravel()[1:], 3, atol=1e-3)


def test_rows_that_share_a_stamp_are_spread_out(load, tmp_path):
    (tmp_path / "log").write_text(with_column("time", lambda n: 1_700_000_000 + n // 50))
    np.testing.assert_allclose(
        load("log", window=20, rate=50).x[:27], windows_of(X)[:27], atol=1e-3
    )


def test_the_model_resamples_new_data(nas):
    (nas.folder / "old").write_text(uneven(64, 50, 0)[2])
    (nas.folder / "new").write_text(uneven(32, 200, 1, 1000)[2])
    nas.search(data={"train": "old", "window": 50, "rate": 50}, retrain={"epochs": 30})
    score = json.loads(nas("eval", "run/best.onnx", "new").stdout)
    assert score["cases"] in (31, 32)
    assert score["accuracy"] > 0.9
    (nas.folder / "bare").write_text(with_lines({}))
    assert "data.rate: 0" in nas.refusal("predict", "run", "bare")
    nas("predict", "run", "bare", "--set=data.rate=0")


def test_new_logs_without_a_header_lose_the_same_columns(nas):
    rows = [[n // 200 + 3, JITTER[n] + n // 200 * 9000, *row] for n, row in enumerate(BODY)]
    (nas.folder / "old").write_text(text(rows))
    (nas.folder / "labelled").write_text(text(rows[:40]))
    (nas.folder / "bare").write_text(text(row[:-1] for row in rows[:40]))
    (nas.folder / "short").write_text(text([*row[:2], 0, *row[3:-1]] for row in rows[:WINDOW]))
    nas.search(data={"train": "old", "window": WINDOW})

    def predictions(name):
        return [line.split(",")[:3] for line in nas("predict", "run", name).stdout.splitlines()[:3]]

    assert predictions("labelled") == predictions("bare") == predictions("old")
    assert "channels in columns 3, 4, 5" in nas("predict", "run", "short").stderr


def test_a_run_of_the_first_release_reads_as_it_began(nas):
    """Release 4351793 took the counter for a channel, and dropped the column with the semicolon."""
    run = shutil.copytree(Path(__file__).parent / "stored/format-1/marked-log", nas.folder / "run")
    nas("resume", "run", "--set=data.train=run/log.csv")
    assert json.loads((run / "best.json").read_text())["networks"][0]["input"] == [2, 10]
    assert "channels u n," in nas("eval", "run", "run/log.csv").stderr
    assert "channels u w" in nas("check", "run/log.csv", "--set=data.window=10").stdout
