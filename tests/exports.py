"""Runs what `nas export` writes as C and for PyTorch, and what `nas predict` says it should."""

import csv
import ctypes
import importlib.util
import io
import itertools
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

WARNINGS = [f"-W{name}" for name in ("all", "extra", "error", "pedantic", "shadow", "conversion")]
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os"]
GUARD = 64  # floats after each buffer
serial = itertools.count()  # a process loads each library only once


def shell(*command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def needs_arm():
    if not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("skipped: gcc-arm-none-eabi is not installed")


def needs_board():
    needs_arm()
    if not shutil.which("qemu-system-arm"):
        pytest.skip("skipped: qemu-system-arm is not installed")


def sections_on_arm(source, *options):
    """The sizes of the sections of the object file for a Cortex-M4."""
    needs_arm()
    target = source.with_suffix(".o")
    shell(
        "arm-none-eabi-gcc", "-std=c99", *WARNINGS, *CORTEX_M4, *options, "-c", source, "-o", target
    )
    table = shell("arm-none-eabi-size", "-A", target).decode()
    return {name: int(size) for name, size in re.findall(r"^(\.\S+) +(\d+)", table, re.M)}


class Compiled:
    """A C export, with buffers of the sizes that it states, and NaN in and after them."""

    def __init__(self, source):
        library = source.with_name(f"{next(serial)}.so")
        shell("cc", "-std=c99", *WARNINGS, "-shared", "-fPIC", source, "-o", library, "-lm")
        self.library = ctypes.CDLL(str(library))
        macros = dict(re.findall(r"#define MODEL_(\w+) (\d+)\n", source.read_text()))
        self.sizes = [int(macros[name]) for name in ("INPUT_SIZE", "OUTPUT_SIZE")]
        self.sizes.append(int(macros["WORKSPACE_BYTES"]) // 4)

    def call(self, function, case=np.nan):
        self.buffers = [np.full(size + GUARD, np.nan, np.float32) for size in self.sizes]
        self.buffers[0][:-GUARD] = case
        result = function(*(ctypes.c_void_p(buffer.ctypes.data) for buffer in self.buffers))
        assert all(np.isnan(buffer[-GUARD:]).all() for buffer in self.buffers)
        return result

    def predict(self, cases):
        outputs = []
        for case in cases:
            self.call(self.library.model_predict, case.ravel())
            np.testing.assert_array_equal(self.buffers[0][:-GUARD], case.ravel())
            outputs.append(self.buffers[1][:-GUARD])
        return np.array(outputs)

    def self_test(self):
        return self.call(self.library.model_self_test)


def import_file(path):
    spec = importlib.util.spec_from_file_location("exported", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def predictions(nas, model, cases):
    """The probabilities, or the targets."""
    np.save(nas.folder / "cases.npy", cases)
    header, *rows = csv.reader(io.StringIO(nas("predict", model, "cases.npy").stdout))
    wanted = [i for i, name in enumerate(header) if name.startswith("p_")]
    return np.array(rows)[:, wanted or slice(None)].astype(float)


def networks_of(nas, *options):
    return json.loads(nas("export", "run", "--format=json", *options).stdout)["networks"]
