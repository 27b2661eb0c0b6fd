"""ONNX's operators on both back ends, against ONNX Runtime and finite differences."""

import dataclasses
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_cases import PROGRAMS, Case, Draw, draw_cases, model_of_cases, parsed
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from test_run import X, refusal, run, sparse


def in_onnx_runtime(case, opset):
    """Where it lacks a kernel for a type, it computes in float32, and the type is put back."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        model = model_of_cases([case], opset).SerializeToString()
        return onnxruntime.InferenceSession(model, options).run(None, {})
    except NoKernel:
        first = int(case.type == "Where")
        dtype = case.inputs[first].dtype
        if dtype == np.float32:
            raise
        narrow = [x if x is None or x.dtype != dtype else x.astype(np.float32) for x in case.inputs]
        outputs = in_onnx_runtime(
            dataclasses.replace(case, inputs=case.inputs[:first] + narrow[first:]), opset
        )
        return [y.astype(dtype) if y.dtype == np.float32 else y for y in outputs]


def compare_random_uses(nas, opset, each, device):
    cases = draw_cases(opset, each)
    actual = iter(run(nas, model_of_cases(cases, opset), device=device))
    for case in cases:
        for expected in in_onnx_runtime(case, opset):
            np.testing.assert_allclose(
                next(actual), expected, 1e-4, 1e-5, err_msg=str(case), strict=True
            )


@pytest.mark.parametrize("opset", [11, 13, 15, 18, 20, 22, 24])
def test_random_uses_of_every_operator(nas, opset, thorough):
    compare_random_uses(nas, opset, 150 if thorough else 10, "cpu")


def test_random_uses_on_an_emulated_card(nas, emulated_card, thorough):
    compare_random_uses(nas, 24, 40 if thorough else 5, "cuda")


def gradients_of(nas, build, model, device):
    """By name: a random gradient for each float32 output, and those that follow for the weights."""
    onnx.save(model, nas.folder / "weighted.onnx")
    command = [build / "tests/gradients", "weighted.onnx", device, "gradients.onnx"]
    done = subprocess.run(command, cwd=nas.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    tensors = onnx.load(nas.folder / "gradients.onnx").graph.initializer
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def test_gradients_of_random_uses(nas, build, device, thorough):
    """Along a random direction, against a central difference that is taken in float64."""
    each, step = (60 if thorough else 12) // (2 if device == "cuda" else 1), 1e-7
    only_float32 = ("Cast", "DequantizeLinear", "QuantizeLinear")
    cases = [case for case in draw_cases(24, each) if case.type not in only_float32]
    for case in cases:
        if case.type == "LayerNormalization":
            case.outputs = 1  # the others are always float32
    gradients = gradients_of(nas, build, model_of_cases(cases, 24), device)
    rng, directions = np.random.default_rng(0), {}

    def move(name, x, distance):
        if x is None or x.dtype != np.float32:
            return x
        if name in gradients:
            return x + distance * directions.setdefault(name, rng.normal(size=x.shape))
        return x.astype(np.float64)

    def outputs_at(distance):
        moved = [
            dataclasses.replace(
                case, inputs=[move(f"x{i}_{k}", x, distance) for k, x in enumerate(case.inputs)]
            )
            for i, case in enumerate(cases)
        ]
        model = model_of_cases(moved, 24)
        return dict(zip([y.name for y in model.graph.output], run(nas, model), strict=True))

    above, below = outputs_at(step), outputs_at(-step)
    assert len(directions) > len(cases) / 2
    for i, case in enumerate(cases):
        inputs = [name for name in directions if name.startswith(f"x{i}_")]
        outputs = [name for name in gradients if name.startswith(f"y{i}_")]
        terms = [np.vdot(gradients[x], directions[x]) for x in inputs]
        numeric = sum(np.vdot(gradients[y], above[y] - below[y]) for y in outputs) / (2 * step)
        assert sum(terms) == pytest.approx(numeric, 1e-3, 1e-3), str(case)


def test_values_at_the_edges(nas, device):
    big, inf, nan = 2**62 + 1, np.inf, np.nan
    signal = np.float32([[[1, -inf, 3, 2, inf, 0]]])
    halves, spread = {"kernel_shape": [2], "strides": [2]}, {"kernel_shape": [2], "dilations": [2]}
    table = [
        (Case("Add", [np.int64([big]), np.int64([2])]), np.int64([big + 2])),
        (Case("Max", [np.int64([big]), np.int64([big - 1])]), np.int64([big])),
        (Case("Pow", [np.int64([3, 2, -1]), np.int64([39, -1, -3])]), np.int64([3**39, 0, -1])),
        (Case("Div", [np.int64([-7, -(2**63)]), np.int64([2, -1])]), np.int64([-3, -(2**63)])),
        (Case("Gemm", [np.int32([[2]])] * 3, {"alpha": 3.0}), np.int32([[14]])),
        (Case("Gemm", [np.int32([[3]])] * 3, {"alpha": 0.5, "beta": 0.5}), np.int32([[6]])),
        (Case("Gemm", [np.int64([[3]])] * 2, {"alpha": -0.5}), np.int64([[-4]])),
        (Case("Max", [np.float32([nan, 1]), np.float32([1, nan])]), np.float32([nan, nan])),
        (Case("Relu", [np.float32([nan, -inf, inf])]), np.float32([nan, 0, inf])),
        (Case("Softplus", [np.float64([1000, -1000])]), np.float64([1000, 0])),
        (Case("Add", [np.float64([1]), np.float64([1e-15])]), np.float64([1 + 1e-15])),
        (Case("Softmax", [np.float32([-inf, 1e30])]), np.float32([0, 1])),
        (Case("MaxPool", [signal], halves), np.float32([[[1, 3, inf]]])),
        (Case("AveragePool", [signal], halves), np.float32([[[-inf, 2.5, inf]]])),
        (
            Case("MaxPool", [signal], spread | {"auto_pad": "SAME_UPPER"}),
            np.float32([[[-inf, 3, 2, inf, 2, inf]]]),
        ),
        (Case("MatMul", [np.ones((2, 0), "f"), np.ones((0, 1), "f")]), np.zeros((2, 1), "f")),
        (
            Case("Conv", [np.ones((0, 1, 3), "f"), np.ones((2, 1, 1), "f")]),
            np.zeros((0, 2, 3), "f"),
        ),
        (Case("Pad", [np.int32([1, 2, 3]), np.int64([-4, 3]), np.int32(7)]), np.int32([7, 7])),
        (Case("Pad", [np.int32([1, 2, 3]), np.int64([3, -5])]), np.int32([0])),
        (Case("ReduceMax", [np.ones((2, 0), "f"), np.int64([1])]), np.float32([[-inf], [-inf]])),
        (Case("ReduceMin", [np.ones(0, np.int8)]), np.int8([127])),
        (Case("ReduceLogSumExp", [np.float32([-inf, -inf])]), np.float32([-inf])),
        (Case("ArgMax", [np.float32([1, nan, 3])]), np.int64([1])),
        (Case("Gemm", [np.int32([1, 2]), np.int32([[3], [4]])], {"transA": 1}), np.int32([11])),
        (Case("Gemm", [np.ones((2, 1, 3), "f"), np.ones((3, 1), "f")]), np.full((2, 1, 1), 3, "f")),
        (Case("Log1p", [np.float32([1e-20, -1])]), np.float32([1e-20, -inf])),
        (Case("Expm1", [np.float32([1e-20, -inf])]), np.float32([1e-20, -1])),
        (Case("Constant", [], {"value_int": 4}), np.int64(4)),
        (Case("Constant", [], {"value_ints": [4, 5]}), np.int64([4, 5])),
        (Case("Constant", [], {"value_float": 0.5}), np.float32(0.5)),
        (
            Case("Constant", [], {"sparse_value": sparse(np.float32([7, 8]), [1, 3], [2, 3])}),
            np.float32([[0, 7, 0], [8, 0, 0]]),
        ),
        (
            Case("Constant", [], {"sparse_value": sparse(np.int64([big]), [[1, 2]], [2, 3])}),
            np.int64([[0, 0, 0], [0, 0, big]]),
        ),
    ]
    outputs = run(nas, model_of_cases([case for case, _ in table], 29), device=device)
    for actual, (case, expected) in zip(outputs, table, strict=True):
        np.testing.assert_array_equal(actual, expected, str(case), strict=True)


def test_batch_norm_trains_in_opset_13(nas):
    draw = Draw(0, 13)
    x, *vectors = (draw.array(shape, np.float32, 0.5, 2) for shape in [(4, 3, 5), *[(3,)] * 4])
    case = Case("BatchNormalization", [x, *vectors], {"momentum": 0.6}, 5)
    # For the last, ONNX Runtime gives 1 / the deviation, where ONNX names the variance.
    expected = [*in_onnx_runtime(case, 13)[:4], x.var((0, 2))]
    for ours, theirs in zip(run(nas, model_of_cases([case], 13)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_control_flow_and_sequences(nas, name):
    model = parsed(PROGRAMS[name], "float[?, ?] y")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for x in X, -3 * X:
        np.testing.assert_array_equal(run(nas, model, x), session.run(None, {"x": x}), strict=True)


MISTAKES = {
    "y = SplitToSequence(x)": "the output 'y' is a sequence",
    "s = SplitToSequence(x) y = Not(s)": "its input 0 must be a tensor, not a sequence",
    "y = SequenceLength(x)": "its first input must be a sequence",
    "s = SplitToSequence(x) y = SequenceAt(s, two)": "a sequence of 2 has no position 2",
    "s = SplitToSequence(x, zero) y = SequenceLength(s)": "its split must be positive",
    "s = SequenceEmpty() y = ConcatFromSequence<axis = 0>(s)": "needs at least one tensor",
    'y = Loop("", "", x) <body = b (i, go, state) => (go, state) {}>': "too long to unroll",
}


@pytest.mark.parametrize("body", MISTAKES)
def test_mistakes_in_control_flow_and_sequences(nas, body):
    assert MISTAKES[body] in refusal(nas, parsed(body), X)


def test_forms_of_old_opsets(nas):
    image = Draw(0, 9).array((1, 2, 3, 4), np.float32)
    cases = [
        Case("Upsample", [image, np.float32([1, 1, 2, 1.5])], {"mode": "linear"}),
        Case("Upsample", [image, np.float32([1, 1, 2, 3])]),
        Case("Pad", [X], {"pads": [0, 1, 2, 0], "value": 1.5}),
        Case("Clip", [X], {"min": 2.0}),
        Case("Slice", [X], {"starts": [1], "ends": [9], "axes": [1]}),
        Case("TopK", [X], {"k": 2}, 2),
        Case("Dropout", [X], {"ratio": 0.3}),
    ]
    expected = [y for case in cases for y in in_onnx_runtime(case, 9)]
    for ours, theirs in zip(run(nas, model_of_cases(cases, 9)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 0, 1e-6, strict=True)
