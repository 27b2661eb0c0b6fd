"""Limits on memory, searches side by side, and output that cannot be written."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import model_of, outputs_of, result_of, table, waves

MIB = 1 << 20
# Makes OpenBLAS use its buffers even for small products, which it does not do with AVX-512.
BUFFERED = {"OPENBLAS_CORETYPE": "Nehalem"}


@pytest.fixture
def unsanitized(nas):
    if b"libasan" in Path(nas.program).read_bytes():
        pytest.skip("skipped: the sanitizer maps far more memory than nas does")


def under_limit(nas, kind, mib, *arguments):
    """The finished process. A hang fails the test."""
    return subprocess.run(
        nas.command(*arguments),
        cwd=nas.folder,
        env=os.environ | BUFFERED,
        preexec_fn=lambda: resource.setrlimit(kind, (mib * MIB, mib * MIB)),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["v", "d"])
def test_a_memory_limit_gives_the_same_results_or_a_message(nas, kind):
    (nas.folder / "t.tsv").write_text(table(*waves(60)))
    np.save(nas.folder / "x.npy", waves(4, (1, 20))[0])
    config = nas.config(data={"train": "t.tsv"}, threads=2)
    assert nas.attempt("search", config, "-o", "free", variables=BUFFERED)[0] == 0

    statuses = []
    for mib in range(100, 245, 6):
        shutil.rmtree(nas.folder / "run", ignore_errors=True)
        done = under_limit(nas, kind, mib, "search", config, "-o", "run", "-q")
        statuses.append(done.returncode)
        if done.returncode == 0:
            break
        assert done.returncode in (1, 2), (mib, done.stderr)
        assert "memory" in done.stderr
    assert statuses[0] != 0
    assert statuses[-1] == 0
    assert outputs_of(nas.folder / "run") == outputs_of(nas.folder / "free")

    for arguments in (
        ("predict", "free", "t.tsv"),
        ("eval", "free", "t.tsv"),
        ("run", "free/best.onnx", "x.npy", "-o", "outputs"),
    ):
        enough = under_limit(nas, kind, 244, *arguments, "--threads=2")
        assert (enough.returncode, enough.stdout != "") == (0, True), enough.stderr
        short = under_limit(nas, kind, 100, *arguments)
        assert (short.returncode, "not enough memory" in short.stderr) == (2, True)


@pytest.mark.usefixtures("unsanitized")
def test_a_lack_of_memory_is_not_taken_for_a_damaged_run(nas):
    run = nas.search()
    (run / "result.json").write_text(json.dumps(result_of(run) | {"long": [0] * 2_000_000}))
    for mib in (4, 30):  # too little to read the file, and then too little to parse it
        done = under_limit(nas, resource.RLIMIT_DATA, mib, "predict", run, "config.yaml")
        assert (done.returncode, "not enough memory" in done.stderr) == (1, True)


def test_all_cores_are_used_after_openblas_has_loaded(nas):
    process = nas.start("search", nas.config(retrain={"epochs": 100000}))
    try:
        process.stderr.readline()
        assert os.sched_getaffinity(process.pid) == os.sched_getaffinity(0)
    finally:
        process.kill()
        process.communicate()


def peak_mib(nas, *arguments):
    """The kernel's own figure for a child would count the memory of the Python that forked it."""
    if not shutil.which("time"):
        pytest.skip("skipped: GNU time is not installed")
    command = ["time", "--format=%M", *nas.command(*arguments)]
    done = subprocess.run(command, cwd=nas.folder, capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


@pytest.mark.usefixtures("unsanitized")
def test_a_thousand_classes_take_about_the_estimate(nas):
    files = {"train": "train.tsv", "valid": "valid.tsv", "test": "t.tsv"}
    for seed, name in enumerate(files.values()):
        values, labels = waves(3000 if name == "train.tsv" else 1200, (8,), 1000, seed)
        (nas.folder / name).write_text(table(values, [f"c{label:03}" for label in labels]))
    config = nas.config(
        data=files,
        threads=1,
        search={"graphs": 1, "epochs": 0.1},
        retrain={"graphs": 1, "epochs": 0.1},
    )
    estimate = float(re.search(r"Memory: about (\S+) MiB", nas("check", config).stdout)[1])
    program = 20
    assert peak_mib(nas, "search", config, "-o", "run") < estimate + program

    run = nas.folder / "run"
    result, page = result_of(run), (run / "report.html").read_text()
    rows = nas("predict", run, "t.tsv").stdout.splitlines()[1:]
    counts = np.zeros((1000, 1000), int)
    np.add.at(counts, (labels, [int(row[1:4]) for row in rows]), 1)
    expected = counts.tolist()
    assert result["best"]["test"]["confusion"] == expected
    assert json.loads(nas("eval", run, "t.tsv").stdout)["confusion"] == expected

    (run / "result.json").write_text(json.dumps(result))  # with spaces, as in older runs
    for arguments in (("report", run), ("eval", run, "t.tsv"), ("resume", run), ("compare", run)):
        assert peak_mib(nas, *arguments) < estimate + program
    assert (run / "report.html").read_text() == page


def test_searches_started_at_once_each_take_a_folder(nas):
    (nas.folder / "runs").mkdir()
    (nas.folder / "runs/config-2").symlink_to("nowhere")
    config = nas.config(threads=1)
    processes = [nas.start("search", config, f"--set=seed={seed}") for seed in range(5)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 5, outputs
    folders = [re.search(r"Model: +runs/(.*)/best.onnx", output)[1] for output, _ in outputs]
    assert sorted(folders) == ["config", "config-3", "config-4", "config-5", "config-6"]
    for seed, folder in enumerate(folders):
        assert f"\nseed: {seed}\n" in (nas.folder / "runs" / folder / "config.yaml").read_text()


def redirected(nas, redirection, *arguments):
    """The finished process. Descriptor 9 is a pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    script = f'exec "$@" 9>&{writer} {redirection}'
    with open(writer, "wb"):
        return subprocess.run(
            ["bash", "-c", script, "bash", *nas.command(*arguments)],
            cwd=nas.folder,
            pass_fds=[writer],
            capture_output=True,
            text=True,
            check=False,
        )


@pytest.mark.parametrize(
    "redirection",
    [">&-", "2>&-", ">&- 2>&-", "<&- >&- 2>&-", ">/dev/full", ">/dev/full 2>&1", ">&9", ">&9 2>&9"],
)
def test_a_run_loses_nothing_with_its_output(nas, redirection):
    expected, run = nas.search("expected", threads=1), nas.folder / "run"
    done = redirected(nas, redirection, "search", "config.yaml", "-o", "run")
    assert done.returncode == 0
    assert ("files are saved" in done.stderr) == ("2>" not in redirection)
    assert outputs_of(run) == outputs_of(expected)

    (run / "best.onnx").unlink()
    assert redirected(nas, redirection, "resume", "run").returncode == 0
    assert (run / "config.yaml").read_bytes() == (expected / "config.yaml").read_bytes()
    assert model_of(run) == model_of(expected)
    assert (run / "report.html").read_text().endswith("</html>\n")


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", ">&9"])
def test_a_result_that_cannot_be_printed_is_a_failure(nas, redirection):
    (nas.folder / "t.tsv").write_text(table(*waves(60)))
    run = nas.search(data={"train": "t.tsv"}, threads=1)
    for arguments in (
        ("predict", run, "t.tsv"),
        ("eval", run, "t.tsv"),
        ("export", run, "--format=json"),
        ("compare", run),
        ("init", "t.tsv"),
    ):
        done = redirected(nas, redirection, *arguments)
        expected = (-signal.SIGPIPE, 0) if redirection == ">&9" else (1, 1)
        assert (done.returncode, done.stderr.count("cannot write the output")) == expected, (
            arguments
        )

    assert redirected(nas, redirection, "predict", run, "t.tsv", "-o", "p.csv").returncode == 0
    assert (nas.folder / "p.csv").read_text() == nas("predict", run, "t.tsv").stdout


def test_no_file_of_a_run_takes_a_standard_descriptor(nas):
    config, run = nas.config(retrain={"epochs": 100000}), nas.folder / "run"
    process = nas.start("search", config, "-o", run, preexec_fn=lambda: os.closerange(0, 3))
    try:
        while not (run / "result.json").exists():
            assert process.poll() is None
            time.sleep(0.01)
        for descriptor in range(3):
            assert str(run) not in os.readlink(f"/proc/{process.pid}/fd/{descriptor}")
    finally:
        process.kill()
        process.communicate()


def test_a_closed_output_cannot_be_opened_by_name(nas):
    done = redirected(nas, ">&-", "export", nas.search(), "--format=json", "-o", "/dev/stdout")
    assert (done.returncode, "cannot write /dev/stdout" in done.stderr) == (1, True)
