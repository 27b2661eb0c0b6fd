"""What a terminal and a log get to see."""

import contextlib
import csv
import fcntl
import os
import pty
import re
import shlex
import signal
import struct
import subprocess
import termios

import pytest
from helpers import result_of, table, waves

ENDLESS = {"graphs": 2, "epochs": 100000}
DATA = {"synthetic": {"shape": [2, 24], "classes": 3, "cases": 90}, "augment": "none"}


def on_terminal(nas, *arguments, columns=80, stop_at=None, **variables):
    """The bytes that a terminal gets. Ctrl-C is pressed once they match `stop_at`."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen(
        nas.command(*arguments),
        cwd=nas.folder,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    seen = b""
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while chunk := os.read(ours, 65536):
            seen += chunk
            if stop_at and re.search(stop_at, seen):
                process.send_signal(signal.SIGINT)
                stop_at = None
    os.close(ours)
    assert process.wait() in (0, 2, 128 + signal.SIGINT), seen
    return seen.replace(b"\r\n", b"\n")


def bars_of(nas, stop_at, **options):
    config = nas.config(data=DATA, search=ENDLESS)
    seen = on_terminal(nas, "search", config, "-o", "run", stop_at=stop_at, **options).decode()
    assert re.search(rf"\r\x1b\[KStopped.* To continue: {re.escape(nas.word)} resume run\n$", seen)
    return re.findall(r"\r([^\r]+)\x1b\[K", seen)


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_the_bar(nas, no_colour):
    bar = bars_of(nas, rb"best.*left", columns=100, NO_COLOR=no_colour)[-1]
    plain, colours = re.subn(r"\x1b\[\d+m", "", bar)
    assert (colours == 0) == bool(no_colour)
    form = r"\[[= ]{20}\] +\d+%  search +graph \d +epoch \d+/\d+  best [\d.]+%  \d.* left"
    assert re.fullmatch(form, plain)


@pytest.mark.parametrize("columns", [8, 25, 50])
def test_the_bar_fits(nas, columns):
    bars = bars_of(nas, rb"(%.*){2}", columns=columns, NO_COLOR="1")
    assert columns // 2 <= max(map(len, bars)) < columns
    assert ("left" in bars[-1]) == (columns > 20)


def test_a_log_gets_few_and_plain_lines(nas):
    config = nas.config(data=DATA, search={"graphs": 30, "epochs": 1, "halving": False})
    lines = nas("search", config, "-o", "run").stderr.splitlines()
    result = result_of(nas.folder / "run")
    phases = [line for line in lines if " trained" in line]
    assert [line.split(":")[0] for line in phases] == ["search", "retrain", "final"]
    best = f"graph {result['best']['graph']} leads with accuracy"
    assert f"2 graphs trained; {best} {result['best']['valid']['accuracy']:.2%}" in phases[1]
    assert len(lines) <= 4 + len(phases) + result["seconds"] / 10
    assert all(line.isprintable() for line in lines)
    assert b"\x1b" not in on_terminal(nas, "search", nas.config(data=DATA), TERM="dumb")


def test_the_next_commands_work(nas):
    (nas.folder / "DATA").write_text(table(*waves(40)))
    config = nas.config(data={"train": "DATA", "augment": "none"})
    summary = nas("search", config, "-o", "it's \x1b[2J run").stdout
    assert re.search(r"  cell +shape +computes\n  c1 ", summary)
    commands = summary.partition("Next:")[2]
    assert [shlex.split(line)[1] for line in commands.splitlines()][:2] == ["predict", "eval"]
    subprocess.run(["bash", "-ec", commands], cwd=nas.folder, check=True)
    assert len((nas.folder / "predictions.csv").read_text().splitlines()) == 41


def test_no_control_character_reaches_a_terminal(nas):
    labels = ["a\x1b]0;title\x07", "b\x9b2J\x7f", "größe\u202e"]
    values, classes = waves(40)
    with open(nas.folder / "\x1b[2J.csv", "w", newline="") as file:
        csv.writer(file).writerows([labels[k], *x] for k, x in zip(classes, values, strict=True))
    run, data = "\x1b[1mrun", "\x1b[2J.csv"
    seen = on_terminal(nas, "search", nas.config(data={"train": data}), "-o", run, TERM="dumb")
    for arguments in (
        ("check", data),
        ("init", data),
        ("predict", run, data),
        ("predict", run, data, "-o", "/dev/stdout"),
        ("eval", run, data),
        ("export", run, "--format=json"),
        ("export", run, "--format=json", "-o", "/dev/stderr"),
        ("export", run, "--format=onnx"),
        ("export", run, "--format=onnx", "-o", "/dev/stdout"),
        ("export", run, "--format=dot"),
        ("report", run),
        ("compare", run),
        ("resume", run),
        ("check", os.fsdecode(b"\x9b2J\xff")),
        ("\x1b[2J",),
    ):
        seen += on_terminal(nas, *arguments)
    assert re.sub("[\n\t]", "", seen.decode()).isprintable()
    assert "größe?" in seen.decode()
    assert (seen.count(b"p_a?]0;title?"), seen.count(b"onnx is binary")) == (2, 2)
    for output in ([], ["-o", "/dev/stdout"]):  # a pipe gets the data as it is
        assert labels[0] in nas("predict", run, data, *output).stdout
