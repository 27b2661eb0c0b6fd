"""int8 models: the C file on this machine and on an emulated Cortex-M4, against `nas predict`,
and all of those against ONNX Runtime and the float32 network."""

import ctypes
import json
import re
import shutil
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT
from exports import WARNINGS, Compiled, import_file, needs_board, predictions, shell
from helpers import cell, result_of, waves
from test_export import BRIEF, check_cost, every_candidate, search, search_cells, with_gaps
from test_run import run as run_operators

sys.path.append(str(ROOT / "scripts/benchmark"))
from board import run_on_board

INT8 = {"deploy": {"precision": "int8"}}
# The plain network has so many sums that in most cases one rounds unlike in ONNX Runtime.
SHALLOW = INT8 | {"search": {"graphs": 2, "epochs": 3, "batch_size": 16, "plain": False}}


def on_board(nas, cases, *options):
    """Gives the outputs, and the most instructions that a case took."""
    needs_board()
    cases.astype(np.float32).tofile(nas.folder / "cases.bin")
    printed = run_on_board(nas.folder, ROOT / "examples/board/run_cases.c", *options)
    outputs = np.fromfile(nas.folder / "outputs.bin", np.float32).reshape(len(cases), -1)
    return outputs, int(re.search(r"passes.* (\d+) instructions", printed)[1])


def in_onnx_runtime(nas, cases):
    """The operators run one by one, as the standard defines them."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    onnx.checker.check_model(nas.folder / "run/best.onnx", full_check=True)
    session = onnxruntime.InferenceSession(nas.folder / "run/best.onnx", options)
    return session.run(None, {"input": cases})[0]


def check_everywhere(nas, cases):
    """Gives the compiled file."""
    best = result_of(nas.folder / "run")["best"]
    nas("export", "run", "-o", "model.c")
    compiled = Compiled(nas.folder / "model.c")
    desk = compiled.predict(cases)
    spread = np.ptp(desk, axis=0).max()
    assert spread > 1e-3
    np.testing.assert_allclose(desk, predictions(nas, "run", cases), rtol=1e-6, atol=1e-6)
    # A sum that lies almost halfway between two codes may round either way.
    reference = in_onnx_runtime(nas, cases)
    for ours in desk, run_operators(nas, onnx.load(nas.folder / "run/best.onnx"), cases)[0]:
        distances = np.abs(reference - ours).max(axis=1) / spread
        assert np.median(distances) < 1e-3
        assert distances.max() < 0.1
    assert compiled.self_test() == 0
    check_cost(nas, compiled, best, uses_all=False)
    board, instructions = on_board(nas, cases)
    np.testing.assert_array_equal(board, desk)
    assert instructions <= best["instructions"] <= 1.1 * instructions
    return compiled


@pytest.mark.parametrize(
    ("size", "smaller", "head"),
    [([23], [7], "bins3"), ([9, 11], [4, 3], "bins2"), ([5, 7, 8], [2, 3, 3], "max")],
)
def test_every_candidate_in_every_rank(nas, size, smaller, head):
    cells = every_candidate(size, smaller)
    check_everywhere(nas, search_cells(nas, (2, *size), cells, head, **INT8))


@pytest.mark.parametrize("length", [3, 30])
def test_filters_of_odd_sizes(nas, length):
    names = ["conv9d2", "sep1", "sep3d4", "sep5", "sep7d2", "sep9d4", "conv1", "diff3", "conv5"]
    cells = [
        cell(f"c{i + 1}", 3 + i, [length], [f"c{i}" if i else "in", name, "batch", "relu"], ["in"])
        for i, name in enumerate(names)
    ]
    for each in cells:
        each["right"]["chain"] = ["conv1"]
    cells.append(
        cell("end", 11, [length // 3], ["c9", "max", "batch", "relu"], ["c9", "mean", "batch"])
    )
    cases = search_cells(nas, (2, length), cells, **INT8)
    check_everywhere(nas, cases)
    for options in ["-O0"], ["-Og"], ["-Os", "-std=c99"]:
        np.testing.assert_array_equal(on_board(nas, cases, *options)[0], on_board(nas, cases)[0])


@pytest.mark.parametrize(
    "view", ["logmel", "envelope", "compressed", "standardized", "magnitude", "trend", "intervals"]
)
def test_views_stay_in_float32(nas, view):
    space = {"depth": 2, "ensembles": {"features": [view]}}
    check_everywhere(
        nas, search(nas, (3 if view == "magnitude" else 2, 129), space=space, **SHALLOW)
    )


def test_a_ridge_graph(nas):
    view = {"id": "v", "left": {"from": "in", "chain": ["raw"]}, "right": {"chain": ["none"]}}
    space = {"cells": [view], "ensembles": {"head": ["ridge8"]}}
    check_everywhere(nas, search(nas, (2, 40), space=space, **INT8))


def test_recurrent_layers_and_targets(nas):
    cells = [cell("c0", 3, [9], ["in", "conv1"], ["in", "conv3"])]
    for i, name in enumerate(["rnn", "bigru", "lstm"]):
        cells.append(cell(f"c{i + 1}", 3, [9], [f"c{i}", name, "batch"], [f"c{i}"]))
    check_everywhere(nas, search_cells(nas, (2, 9), cells, "last", targets=2, **INT8))


def test_averaged_networks_stay_close_to_their_float32_form(nas):
    cases = search(nas, retrain={"graphs": 2, "epochs": 8, "ensemble": 2}, **SHALLOW)
    compiled = check_everywhere(nas, cases)
    nas("export", "run", "-o", "model.py")
    unrounded = import_file(nas.folder / "model.py").load().predict(cases).numpy()
    assert 0 < np.abs(compiled.predict(cases) - unrounded).max() < 0.05
    graph = onnx.load(nas.folder / "run/best.onnx").graph
    makers = {node.output[0]: node.op_type for node in graph.node}
    heads = [node for node in graph.node if node.op_type == "Gemm"]
    assert [makers[name] for node in heads for name in node.input] == ["DequantizeLinear"] * 6


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_budgets_hold_on_the_board(nas, precision):
    budget = {"instructions": "40k", "flash": 2000, "ram": 1500}
    sections = {"budget": budget, "deploy": {"precision": precision}, "search": {"graphs": 2}}
    cases = search(nas, (2, 64), **sections)
    best = result_of(nas.folder / "run")["best"]
    assert (best["precision"], best["budget"]["instructions"]) == (precision, 40_000)
    nas("export", "run", "-o", "model.c")
    check_cost(nas, Compiled(nas.folder / "model.c"), best, uses_all=False)
    assert best["flash"] <= 2000
    assert best["ram"] <= 1500
    assert best["instructions"] / 1.1 <= on_board(nas, cases)[1] <= best["instructions"] <= 40_000
    tiny = nas.config(data={"train": "data.npz"}, budget={"instructions": 100})
    assert "budget.instructions is too small" in nas.refusal("check", tiny)


def test_the_scores_are_those_of_the_integer_model(nas):
    x, y = waves(90, (2, 24))
    parts = {"train": slice(30), "valid": slice(30, 60), "test": slice(60, 90)}
    for name, part in parts.items():
        np.savez(nas.folder / f"{name}.npz", x=x[part], y=y[part])
    data = {name: f"{name}.npz" for name in parts} | {"layout": "channels_first"}
    nas.search(data=data, retrain=BRIEF | {"final_fit": False}, search={"sizes": 2}, **INT8)
    best = result_of(nas.folder / "run")["best"]
    for name in "valid", "test":
        evaluated = json.loads(nas("eval", "run", f"{name}.npz").stdout)
        assert evaluated["loss"] == pytest.approx(best[name]["loss"], rel=1e-6)
        size = best["sizes"][1]
        evaluated = json.loads(nas("eval", "run", f"{name}.npz", "--graph", size["graph"]).stdout)
        assert evaluated["loss"] == pytest.approx(size[name]["loss"], rel=1e-6)


WILD_INPUTS = r"""
#include "model.c"
#include <stdio.h>
static float input[MODEL_INPUT_SIZE], output[MODEL_OUTPUT_SIZE], work[MODEL_WORKSPACE_BYTES / 4];
int main(void) {
    while (fread(input, sizeof input, 1, stdin) == 1) {
        model_predict(input, output, work);
        fwrite(output, sizeof output, 1, stdout);
    }
    return 0;
}
"""


@pytest.mark.parametrize("view", ["raw", "logmel", "envelope"])
def test_wild_inputs_saturate_and_gaps_are_filled(nas, view):
    cases = search(nas, (2, 64), space={"depth": 2, "ensembles": {"features": [view]}}, **INT8)
    nas("export", "run", "-o", "model.c")
    (nas.folder / "main.c").write_text(WILD_INPUTS)
    checks = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    shell("cc", "-std=c99", *WARNINGS, *checks, "main.c", "-o", "main", "-lm", cwd=nas.folder)

    def predict(inputs):
        printed = shell(nas.folder / "main", input=inputs.astype(np.float32).tobytes())
        return np.frombuffer(printed, np.float32).reshape(len(inputs), -1)

    gaps = with_gaps(cases)
    np.testing.assert_allclose(predict(gaps), predictions(nas, "run", gaps), atol=2e-3)
    wild = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 3e38, 0], (30, 2, 64))
    np.testing.assert_allclose(predict(wild).sum(axis=1), 1, rtol=1e-5)
    if view == "raw":
        huge, infinite = (np.where(cases > 1, value, cases) for value in (1e9, np.inf))
        np.testing.assert_array_equal(predict(huge), predict(infinite))


def pointers(*arrays):
    return [None if array is None else ctypes.c_void_p(array.ctypes.data) for array in arrays]


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_integers_checks_and_streams(nas, precision):
    cases = search(nas, deploy={"precision": precision})
    nas("export", "run", "-o", "model.c")
    compiled = Compiled(nas.folder / "model.c")
    library, (inputs, outputs, words) = compiled.library, compiled.sizes
    output, work = np.zeros(outputs, np.float32), np.zeros(words, np.float32)

    units = np.array([1 / 300, 1 / 50], np.float32)
    counts = np.round(cases[0] / units[:, None]).astype(np.int16)
    for given, values in (units, counts * units[:, None]), (None, counts.astype(np.float32)):
        library.model_predict_int16(*pointers(counts, given, output, work))
        np.testing.assert_array_equal(output, compiled.predict([values])[0])

    sound, flat, missing, far = np.repeat(cases[:1], 4, axis=0)
    flat[1], missing[0], far[0, 5] = 0.5, np.nan, 1000
    found = [library.model_check_input(*pointers(case)) for case in (sound, flat, missing, far)]
    assert found == [0, 1, 1, 2]

    source, log = (nas.folder / "model.c").read_text(), np.concatenate(cases, axis=1)
    assert "#define MODEL_STRIDE 6 " in source
    for stride in 1, 6, 24, 31:
        (nas.folder / "strided.c").write_text(f"#define MODEL_STRIDE {stride}\n{source}")
        push, answers = Compiled(nas.folder / "strided.c").library.model_push, {}
        stream = np.zeros(inputs + 1, np.float32)
        for step, sample in enumerate(log.T.copy()):
            if push(*pointers(stream, sample, output, work)):
                answers[step + 1] = output.copy()
        assert list(answers) == list(range(24, log.shape[1] + 1, stride))
        windows = [log[:, end - 24 : end] for end in answers]
        np.testing.assert_array_equal(list(answers.values()), compiled.predict(windows))


def test_a_channel_that_rests_in_training_is_no_fault(nas):
    x, y = waves(60, (2, 24))
    x[::3, 1] = 1
    np.savez(nas.folder / "data.npz", x=x, y=y)
    nas.search(data={"train": "data.npz", "layout": "channels_first"}, retrain=BRIEF)
    nas("export", "run", "-o", "model.c")
    check = Compiled(nas.folder / "model.c").library.model_check_input
    assert [check(*pointers(case)) for case in x] == [0] * 60
    x[0, 0] = 0
    assert check(*pointers(x[0])) == 1


def test_a_regression_follows_its_input_beyond_the_training_range(nas):
    levels = np.linspace(0, 10, 150, dtype=np.float32)
    noise = np.random.default_rng(0).normal(0, 0.05, (150, 1, 16)).astype(np.float32)
    np.savez(nas.folder / "data.npz", x=levels[:, None, None] + noise, y=levels)
    data = {"train": "data.npz", "layout": "channels_first", "augment": "none"}
    nas.search(data=data, retrain=BRIEF | {"epochs": 30}, **INT8)
    beyond = np.array([10, 10.5, 11], np.float32)[:, None, None] + noise[:3]
    assert (np.diff(predictions(nas, "run", beyond)[:, 0]) > 0.1).all()


def test_padding_takes_few_more_instructions(nas):
    cells = [cell("c0", 4, [512], ["in", "mean", "conv5", "relu"], ["in", "mean", "conv1"])]
    cases = search_cells(nas, (1, 2048), cells, **INT8)
    nas("export", "run", "-o", "model.c")
    whole = on_board(nas, cases)[1]
    cases[..., 48:] = np.nan
    assert on_board(nas, cases)[1] <= whole + 5 * 2000


def test_a_stored_run_gives_the_same_integers(nas):
    run = shutil.copytree(ROOT / "tests/stored/format-1/int8", nas.folder / "run")
    cases, expected = np.load(run / "cases.npy"), np.load(run / "probabilities.npy")
    np.testing.assert_allclose(check_everywhere(nas, cases).predict(cases), expected, rtol=1e-6)


def test_nas_run_on_either_device(nas, device):
    run = shutil.copytree(ROOT / "tests/stored/format-1/int8", nas.folder / "run")
    cases = np.load(run / "cases.npy")
    (actual,) = run_operators(nas, onnx.load(run / "best.onnx"), cases, device=device)
    np.testing.assert_allclose(actual, in_onnx_runtime(nas, cases), 0, 1e-5, strict=True)


def test_a_damaged_model_is_refused(nas):
    np.save(nas.folder / "cases.npy", search(nas, **INT8))
    for name, values in ("coding1.scale", np.float32(0)), ("coding2.zero", np.int32(7)):
        model = onnx.load(nas.folder / "run/best.onnx")
        tensor = next(each for each in model.graph.initializer if each.name == name)
        tensor.CopyFrom(onnx.numpy_helper.from_array(values, name))
        onnx.save(model, nas.folder / "damaged.onnx")
        assert name in nas.refusal("predict", "damaged.onnx", "cases.npy")
