"""The installed library, its examples, and the models that its C tests save."""

import os
import re
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT

onnxruntime.set_default_logger_severity(3)
# These cannot be a whole graph in the library's opset, so test_onnx_operators.py has them.
TESTED_ELSEWHERE = {"Attention", "Expm1", "If", "Log1p", "Loop", "NonZero", "RMSNormalization"}
TESTED_ELSEWHERE |= {"Swish", "Upsample"}


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def in_onnx_runtime(path, arrays):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    outputs = session.run(None, {i.name: arrays[i.name] for i in session.get_inputs()})
    return dict(zip([output.name for output in session.get_outputs()], outputs, strict=True))


def check_saved_models(program, folder):
    """Gives the operators in them."""
    run(program, cwd=folder)
    operators = set()
    for path in folder.glob("*.arrays"):
        arrays = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
        model = path.with_suffix(".onnx")
        for name, theirs in in_onnx_runtime(model, arrays).items():
            np.testing.assert_allclose(
                arrays[name], theirs, 1e-4, 1e-5, err_msg=path.name, strict=True
            )
        operators |= {node.op_type for node in onnx.load(model).graph.node}
    return operators


def test_every_operator_in_onnx_runtime(build, tmp_path):
    table = (ROOT / "nn/onnx/operators.c").read_text()
    supported = set(re.findall(r'^    \{(?:\w+\(|\.type = )"([A-Z]\w+)"', table, re.MULTILINE))
    saved = check_saved_models(build / "tests/library/test_operators", tmp_path)
    assert {name for name in supported - saved if "Sequence" not in name} == TESTED_ELSEWHERE
    manual = (ROOT / "docs/library.md").read_text()
    assert {name for name in supported if not re.search(rf"\b{name}\b", manual)} == set()


def test_layers_in_onnx_runtime(build, tmp_path):
    assert {"Conv", "Gather"} < check_saved_models(build / "tests/library/test_layers", tmp_path)


class Installation:
    """A copy under a prefix, with the examples built against it."""

    def __init__(self, build, prefix):
        self.prefix, self.examples = prefix, prefix / "built"
        is_sanitized = "NAS_SANITIZE:BOOL=ON" in (build / "CMakeCache.txt").read_text()
        self.flags = ["-Wall", "-Werror"] + ["-fsanitize=address,undefined"] * is_sanitized
        run("cmake", "--install", build, "--prefix", prefix)
        self.library = next(prefix.rglob("libnas.so"))
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(self.flags)}"]
        run("cmake", "-S", next(prefix.rglob("examples")), "-B", self.examples, *options)
        run("cmake", "--build", self.examples)


@pytest.fixture(scope="module")
def installed(request, tmp_path_factory):
    build = os.path.dirname(os.path.abspath(request.config.getoption("--nas")))
    return Installation(ROOT / build, tmp_path_factory.mktemp("prefix"))


def test_only_documented_symbols_are_exported(installed):
    lines = run("nm", "-D", "--defined-only", installed.library).splitlines()
    exported = {line.split()[2].split("@")[0] for line in lines if line.split()[1] != "A"}
    header = (installed.prefix / "include/nas.h").read_text()
    assert exported == set(re.findall(r"\b(nas_\w+)\(", header))
    assert exported - set(re.findall(r"nas_\w+", (ROOT / "docs/library.md").read_text())) == set()


def test_the_library_neither_prints_nor_exits(installed):
    lines = run("nm", "-D", "--undefined-only", installed.library).splitlines()
    used = {line.split()[1].split("@")[0] for line in lines}
    assert "free" in used
    assert not used & {"stdout", "stderr", "printf", "puts", "putchar", "perror", "exit", "_exit"}


def test_pkg_config_from_c_and_the_header_from_cpp(installed, tmp_path):
    folder = installed.library.parent
    variables = os.environ | {"PKG_CONFIG_PATH": str(folder / "pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "nas", env=variables).split()
    flags += [*installed.flags, "-pedantic", f"-Wl,-rpath,{folder}", "-o", tmp_path / "program"]
    run("cc", "-std=c99", ROOT / "examples/arrays.c", *flags)
    assert run(tmp_path / "program").split() == ["14", "32", "32", "77"]
    source = "#include <nas.h>\n#include <cstdio>\nint main() { std::puts(nas_version()); }"
    run("c++", "-x", "c++", "-", *flags, input=source)
    assert run(tmp_path / "program") == run("pkg-config", "--modversion", "nas", env=variables)


def test_outputs_of_open_shape_in_onnx_runtime(build, tmp_path):
    run(build / "tests/library/test_graphs", cwd=tmp_path)
    (y,) = onnxruntime.InferenceSession(tmp_path / "open.onnx").run(None, {"size": np.int64([2])})
    np.testing.assert_array_equal(y, [3] * 4)


def test_a_line_is_fitted_saved_and_run(installed, tmp_path):
    assert run(installed.examples / "fit_line", cwd=tmp_path) == "y = 3.000 x + 2.000\n"
    outputs = in_onnx_runtime(tmp_path / "line.onnx", {"x": np.float32([[0], [2], [5]])})
    np.testing.assert_allclose(outputs["y"], [[2], [8], [17]], 1e-4)
    assert float(run(installed.examples / "run_model", tmp_path / "line.onnx")) == pytest.approx(5)


def test_an_int8_model_runs_as_in_onnx_runtime(installed):
    path = ROOT / "tests/stored/format-1/int8/best.onnx"
    ones = np.ones_like(np.load(path.with_name("cases.npy"))[:1])
    (expected,) = in_onnx_runtime(path, {"input": ones}).values()
    actual = np.float32(run(installed.examples / "run_model", path).split())
    np.testing.assert_allclose(actual, expected[0], 0, 1e-5)


def train_cell(installed, folder, *arguments):
    lines = run(installed.examples / "train_cell", *arguments, cwd=folder).splitlines()
    return [np.float64(line.split()[1:]) for line in lines]


def test_a_cell_learns_alike_on_an_emulated_card(installed, tmp_path, emulated_card):
    on_cpu, on_card = (train_cell(installed, tmp_path, device, 4) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(np.concatenate(on_card), np.concatenate(on_cpu), 0, 2e-4)


def test_a_cell_learns_its_task(installed, tmp_path):
    first_loss, last_loss, convs, activations = train_cell(installed, tmp_path)
    assert last_loss < first_loss / 20
    assert (convs.argmax(), activations.argmax()) == (2, 0)
    x = np.random.default_rng(0).normal(size=(3, 1, 40)).astype(np.float32)
    y = in_onnx_runtime(tmp_path / "cell.onnx", {"x": x})["y"]
    assert np.abs(y[..., 2:-2] - np.maximum(x[..., 4:] - x[..., :-4], 0)).mean() < 0.1
