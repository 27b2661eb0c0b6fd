"""Recurrent layers: the library's against PyTorch, ONNX's against ONNX Runtime, and searches."""

import itertools
import json
import re
import signal
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from conftest import ROOT
from helpers import cell, marks, outputs_of, result_of, waves
from onnx.helper import make_node
from onnx_cases import Case, model_of_cases, model_with, recurrent_case
from reference import reorder_gates
from test_library import in_onnx_runtime
from test_onnx_operators import in_onnx_runtime as case_in_onnx_runtime
from test_resume import start_until, stop
from test_run import refusal, run

LEAN = {"graphs": 1, "epochs": 1, "ensemble": 1, "final_fit": False}


def network_of(run):
    (network,) = json.loads((run / "best.json").read_text())["networks"]
    return network


def in_pytorch(name, arrays):
    """The outputs and gradients of a layer that tests/library/test_cells.c saved."""
    kind, layers, both_ways, time_first = name.split("-")
    family = kind.removesuffix("_relu")
    layer = getattr(torch.nn, family.upper())(
        arrays["x"].shape[2],
        arrays["h"].shape[2],
        int(layers),
        batch_first=time_first == "0",
        bidirectional=both_ways == "1",
        **({"nonlinearity": "relu"} if kind != family else {}),
    )
    leaves = {
        key: torch.tensor(array, dtype=torch.float64, requires_grad=True)
        for key, array in arrays.items()
        if key in ("x", "h0", "c0") or (key.startswith("r.") and not key.endswith("'"))
    }
    parameters = {}
    for key in (key for key in leaves if key.startswith("r.")):
        _, level, *reverse, field = key.split(".")
        side, role = field.split("_")
        theirs = f"{role}_{side[0]}h_l{level}" + "_reverse" * len(reverse)
        parameters[theirs] = reorder_gates(leaves[key], family)
    start = (leaves["h0"], leaves["c0"]) if family == "lstm" else leaves["h0"]
    y, end = torch.func.functional_call(layer, parameters, (leaves["x"], start), strict=True)
    outputs = dict(zip("yhc", (y, *end) if family == "lstm" else (y, end), strict=False))
    sum(
        (value * torch.tensor(arrays[f"{key}'"])).sum() for key, value in outputs.items()
    ).backward()
    gradients = {f"{key}'": leaf.grad for key, leaf in leaves.items()}
    return {key: value.detach().numpy() for key, value in (outputs | gradients).items()}


def test_the_librarys_layers_in_pytorch_and_onnx_runtime(build, tmp_path, device):
    subprocess.run([build / "tests/library/test_cells", device], cwd=tmp_path, check=True)
    paths = list(tmp_path.glob("*.arrays"))
    assert len(paths) == 12
    for path in paths:
        arrays = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
        for theirs in (
            in_pytorch(path.stem, arrays),
            in_onnx_runtime(path.with_suffix(".onnx"), arrays),
        ):
            for key, value in theirs.items():
                np.testing.assert_allclose(
                    arrays[key], value, 0, 1e-4, err_msg=f"{path.stem} {key}"
                )


def with_cases_first(case):
    inputs = [
        x.swapaxes(0, 1) if i in (0, 5, 6) and x is not None else x
        for i, x in enumerate(case.inputs)
    ]
    return Case(case.type, inputs, case.attributes | {"layout": 1}, case.outputs)


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
def test_every_attribute_in_onnx_runtime(nas, kind):
    rng = np.random.default_rng(0)
    forms = itertools.product(["forward", "reverse", "bidirectional"], [True, False, False] * 4)
    cases = [recurrent_case(rng, kind, *form) for form in forms]
    actual = iter(run(nas, model_of_cases(cases, 17)))
    swapped = iter(run(nas, model_of_cases([with_cases_first(case) for case in cases], 17)))
    for case in cases:
        for expected in case_in_onnx_runtime(case, 17):  # which has only layout = 0
            np.testing.assert_allclose(
                next(actual), expected, 0, 1e-5, err_msg=str(case), strict=True
            )
            expected = np.moveaxis(expected, -2, 0)
            np.testing.assert_allclose(
                next(swapped), expected, 0, 1e-5, err_msg=str(case), strict=True
            )


def test_bad_layers_are_refused_by_name(nas):
    def message(*more, steps=3, **attributes):
        x = np.ones((steps, 2, 4), "f")
        given = [np.ones((1, 5, 4), "f"), np.ones((1, 5, 5), "f"), np.ones((1, 10), "f"), *more]
        tensors = {f"t{i}": tensor for i, tensor in enumerate(given)}
        node = make_node("RNN", ["x", *tensors], ["y"], **attributes)
        return refusal(nas, model_with([node], {"x": x}, ["y"], tensors, 17), x)

    assert "W must be float32 [1, 6, 4], not float32 [1, 5, 4]" in message(hidden_size=6)
    assert "W must be float32 [2, 5, 4]" in message(direction="bidirectional")
    assert "the direction 'up' is not supported" in message(direction="up")
    assert "the activation 'Affine' is not supported" in message(activations=["Affine"])
    assert "needs 1 activations, not 3" in message(activations=["Tanh"] * 3)
    assert "hidden_size must be from 1" in message(hidden_size=2**40)
    assert "needs steps, cases and values" in message(steps=0)
    assert "up to 2048 steps" in message(steps=2049, clip=1.0)
    for length in -1, 4, 2**31 - 1:
        assert "a length in sequence_lens" in message(np.int32([1, length]))


def test_a_recurrent_layer_wins_where_memory_is_needed(nas):
    (x, y), (x_test, y_test) = marks(1500, seed=0), marks(500, seed=1)
    np.savez(nas.folder / "d.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    rivals = ["conv3", "rnn", "gru", "lstm", "bigru", "bilstm"]
    run = nas.search(
        data={"train": "d.npz", "augment": "none"},
        space={"cells": [cell("a", 16, [x.shape[2]], ["in", rivals], ["in", "conv1"])]},
        search={"graphs": 1, "epochs": 5},
        retrain=LEAN | {"epochs": 10},
    )
    network = network_of(run)
    assert network["head"] == "mean"
    assert network["cells"][0]["left"]["chain"][0] in rivals[1:]
    assert result_of(run)["best"]["test"]["accuracy"] >= 0.97


def test_the_sequence_preset_and_its_costs(nas):
    (x_train, y_train), (x, y) = waves(60, (2, 150)), waves(60, (2, 150), seed=1)
    np.savez(nas.folder / "d.npz", x_train=x_train, y_train=y_train, x_test=x, y_test=y)
    run = nas.search(data={"train": "d.npz"}, space={"preset": "sequence"}, retrain=LEAN)
    network = network_of(run)
    assert network["cells"][-1]["size"][0] <= 32
    model = onnx.load(run / "best.onnx")
    counts = {tensor.name: np.prod(tensor.dims) for tensor in model.graph.initializer}
    sizes = {c["id"]: c["size"][0] for c in network["cells"]} | {"head": 1}
    weights = [name for name in counts if name.endswith(("weight", "difference"))]
    assert any(name.endswith("h2h_weight") for name in weights)
    best = result_of(run)["best"]
    assert best["macs"] == sum(counts[name] * sizes[name.split(".")[0]] for name in weights)
    (probabilities,) = onnxruntime.InferenceSession(run / "best.onnx").run(None, {"input": x})
    assert best["test"]["loss"] == pytest.approx(-np.log(probabilities[range(60), y]).mean(), 1e-4)


@pytest.mark.parametrize(
    ("name", "gates", "sides"),
    [("rnn", 1, 1), ("gru", 3, 1), ("lstm", 4, 1), ("bigru", 3, 2), ("bilstm", 4, 2)],
)
def test_costs_follow_the_formulas(nas, name, gates, sides):
    (channels, steps), classes, width = (32, 24), 3, 32 // sides
    data = {"synthetic": {"shape": [channels, steps], "classes": classes, "cases": 30}}
    space = {"cells": [cell("a", channels, [steps], ["in", name, name], ["in"])]}
    run = nas.search(data=data, space=space, search={"epochs": 1}, retrain=LEAN)
    best, rows = result_of(run)["best"], 2 * sides * gates * width
    assert best["params"] == rows * (channels + width + 2) + (channels + 1) * classes
    assert best["macs"] == rows * (channels + width) * steps + channels * classes
    arrays = map(onnx.numpy_helper.to_array, onnx.load(run / "best.onnx").graph.initializer)
    assert best["flash"] == sum(x.nbytes for x in arrays if x.dtype == np.float32) + 4 * classes
    # The second layer runs beside the input, its scaled copy and the first layer's output.
    assert best["ram"] == 4 * (4 * channels * steps + classes + (width if gates == 4 else 0))


@pytest.mark.parametrize("method", ["darts", "largest"])
@pytest.mark.parametrize(
    ("key", "limit"), [("params", 900), ("macs", 20_000), ("flash", 4000), ("ram", 3000)]
)
def test_the_sequence_preset_keeps_to_budgets(nas, method, key, limit):
    run = nas.search(
        space={"preset": "sequence"},
        budget={key: limit},
        search={"graphs": 2, "epochs": 1, "method": method},
        retrain=LEAN | {"graphs": 2},
    )
    result = result_of(run)
    assert limit / 4 < result["best"][key] <= limit
    assert all(graph[key] <= limit for graph in result["graphs"] if key in graph)
    assert {"RNN", "GRU", "LSTM"} & {n.op_type for n in onnx.load(run / "best.onnx").graph.node}


@pytest.mark.parametrize("key", ["params", "macs", "flash", "ram"])
def test_an_impossible_budget_names_the_smallest_that_works(nas, key):
    sections = {"space": {"preset": "sequence"}, "retrain": LEAN}
    message = nas.refusal("search", nas.config(budget={key: 2}, **sections))
    least = int(re.search(rf"budget.{key} is too small: .* needs (\d+)", message)[1])
    run = nas.search(budget={key: least}, **sections)
    assert result_of(run)["best"][key] <= least
    if key == "ram":  # the input, its scaled copy, two chains of one channel, and the output
        assert least == 4 * (48 + 48 + 2 * 24 + 3)
    else:
        assert [each["channels"] for each in network_of(run)["cells"]] == [1]


def test_the_largest_candidate_has_the_most_parameters(nas):
    rivals = ["conv5", "gru", "lstm", "bilstm"], ["conv9", "lstm"]
    run = nas.search(
        space={"cells": [cell("a", 8, [24], ["in", *rivals], ["in", "conv1"])]},
        search={"method": "largest", "epochs": 1},
        retrain=LEAN,
    )
    assert network_of(run)["cells"][0]["left"]["chain"] == ["lstm", "conv9"]


def test_the_example_resumes_to_the_same_bytes(nas):
    settings = ["data.synthetic={shape: [2, 16], classes: 3, cases: 60}", "space.depth=2"]
    settings += ["search={graphs: 2, epochs: 8}", "retrain={graphs: 2, epochs: 8, ensemble: 2}"]
    settings += ["data.augment=none", "checkpoint.every=0s", "threads=1"]
    search = ["search", ROOT / "configs/sequence.yaml", *(f"--set={each}" for each in settings)]
    nas(*search, "-o", "whole")
    assert stop(start_until(nas, "search-*.npz", *search, "-o", "run"), signal.SIGKILL)
    assert stop(start_until(nas, "retrain-*.npz", "resume", "run"), signal.SIGKILL)
    nas("resume", "run")
    assert outputs_of(nas.folder / "run") == outputs_of(nas.folder / "whole")
    x = np.ones((3, 2, 16), np.float32)
    (mean,) = onnxruntime.InferenceSession(nas.folder / "run/best.onnx").run(None, {"input": x})
    (ours,) = run(nas, onnx.load(nas.folder / "run/best.onnx"), x)
    np.testing.assert_allclose(ours, mean, 0, 1e-4)


def test_other_presets_take_recurrent_candidates_on_request(nas):
    run = nas.search(space={"depth": 2, "ensembles": {"recurrent": ["gru"]}})
    ensembles = result_of(run)["graphs"][-1]["probabilities"].values()
    assert [{"conv5", "gru"} <= set(names) for names in ensembles].count(True) == 1


@pytest.mark.parametrize(
    "space",
    [
        {"preset": "sequence"},
        {"ensembles": {"recurrent": ["gru"]}},
        {"ensembles": {"conv": ["conv3", "bilstm"]}},
        {"ensembles": {"head": ["last"]}},
        {"cells": [cell("a", 4, [6, 6], ["in", "recurrent"], ["in", "conv1"])]},
    ],
)
def test_images_are_refused_with_the_reason(nas, space):
    data = {"synthetic": {"shape": [1, 6, 6], "classes": 2, "cases": 20}}
    for more in {}, {"budget": {"params": 900}, "search": {"method": "largest"}}:
        message = nas.refusal("search", nas.config(data=data, space=space, **more), "-o", "run")
        assert "needs 1-D data, since" in message
    assert not (nas.folder / "run").exists()
