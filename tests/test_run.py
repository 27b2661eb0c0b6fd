"""nas run, against ONNX's own cases, ONNX Runtime and PyTorch; and what it refuses."""

import dataclasses
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import numpy_helper
from onnx.helper import make_node
from onnx_cases import FAMILIES, Case, Draw, model_of_cases, model_with
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from torch import nn

onnxruntime.set_default_logger_severity(4)
X = np.float32([[1, 2, 3], [4, 5, 6]])


def write(nas, model, *inputs):
    """Gives the command's arguments."""
    (nas.folder / "m.onnx").write_bytes(
        model if isinstance(model, bytes) else model.SerializeToString()
    )
    for i, array in enumerate(inputs):
        np.save(nas.folder / f"{i}.npy", array)
    return ["run", "m.onnx", *(f"{i}.npy" for i in range(len(inputs))), "-o", "out"]


def outputs_of(nas, *arguments):
    lines = nas(*arguments).stdout.splitlines()
    return [np.load(nas.folder / f"out/output_{i}.npy") for i in range(len(lines))]


def run(nas, model, *inputs):
    return outputs_of(nas, *write(nas, model, *inputs))


def refusal(nas, model, *inputs):
    message = nas.refusal(*write(nas, model, *inputs))
    assert not (nas.folder / "out").exists()
    return message


def single(kind, *tensors, outputs=("y",), opset=21, **attributes):
    """A model of one operator on the input x and some tensors."""
    named = {f"t{i}": tensor for i, tensor in enumerate(tensors)}
    node = make_node(kind, ["x", *named], outputs, **attributes)
    return model_with([node], {"x": X}, outputs, named, opset)


@pytest.mark.parametrize(("name", "count"), [("onnx-node", 211), ("onnx-node-more", 115)])
def test_onnx_node_cases(nas, shared, name, count):
    passed = 0
    for folder in sorted(shared.glob(f"{name}/test_*")):
        inputs = sorted(folder.glob("*/input_*.pb"))
        arguments = ["run", folder / "model.onnx", *inputs, "-o", "out"]
        expected = sorted(folder.glob("*/output_*.pb"))
        for actual, path in zip(outputs_of(nas, *arguments), expected, strict=True):
            wanted = numpy_helper.to_array(onnx.load_tensor(path))
            np.testing.assert_allclose(actual, wanted, 1e-3, 1e-7, err_msg=str(path), strict=True)
        passed += 1
    assert passed == count


def test_stored_exports(nas, shared):
    folders = sorted(shared.glob("cases/models/*"))
    assert folders
    for folder in folders:
        (y,) = outputs_of(nas, "run", folder / "model.onnx", folder / "x.npy", "-o", "out")
        expected = np.load(folder / "reference.npy")
        np.testing.assert_allclose(y, expected, 0, 1e-5, err_msg=folder.name, strict=True)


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


@pytest.mark.parametrize("opset", [11, 13, 15, 18, 20, 22])
def test_random_uses_of_every_operator(nas, opset, thorough):
    draw = Draw(opset, opset)
    families = [f for f in FAMILIES if opset >= 13 or f not in ("case_broadcast", "case_clip")]
    cases = [getattr(draw, family)() for family in families for _ in range(150 if thorough else 10)]
    actual = iter(run(nas, model_of_cases(cases, opset)))
    for case in cases:
        for expected in in_onnx_runtime(case, opset):
            np.testing.assert_allclose(
                next(actual), expected, 1e-4, 1e-5, err_msg=str(case), strict=True
            )


def sparse(values, indices, shape):
    parts = map(numpy_helper.from_array, (values, np.int64(indices)))
    return onnx.helper.make_sparse_tensor(*parts, shape)


def test_values_at_the_edges(nas):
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
    outputs = run(nas, model_of_cases([case for case, _ in table], 22))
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


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.main = nn.Sequential(
            *normed_conv(inputs, outputs, 3, stride),
            nn.ReLU(),
            *normed_conv(outputs, outputs, 3, 1),
        )
        self.side = nn.Sequential(*(normed_conv(inputs, outputs, 1, 2) if stride > 1 else []))

    def forward(self, x):
        return torch.relu(self.main(x) + self.side(x))


def normed_conv(inputs, outputs, taps, stride):
    return nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False), nn.BatchNorm2d(outputs)


def resnet_18():
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [*normed_conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    network = nn.Sequential(*stem, *map(Block, widths, widths[1:]), *head)
    assert sum(p.numel() for p in network.parameters()) == 11_689_512
    return network


class SmallCnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            *[nn.Conv2d(3, 8, 5), nn.ReLU(), nn.BatchNorm2d(8), nn.MaxPool2d(2)],
            *[nn.Conv2d(8, 16, 3, padding=1, groups=2), nn.GELU(), nn.AvgPool2d(2)],
        )
        self.head = nn.Linear(16 * 7 * 7, 10)

    def forward(self, x):
        x = self.features(x)
        return self.head(x.view(x.size(0), -1))  # a shape that the graph computes


@pytest.mark.parametrize(("make", "size"), [(SmallCnn, 32), (resnet_18, 224)])
def test_models_from_pytorch(nas, make, size):
    torch.manual_seed(0)
    network, x = make(), torch.randn(2, 3, size, size)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in network.modules():
            module.momentum = 1  # so that one batch gives the norms their statistics
        network(x)
        expected = network.eval()(x).numpy()
        free_batch = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
        torch.onnx.export(network, (x[:1],), nas.folder / "m.onnx", dynamo=False, **free_batch)
    (actual,) = run(nas, onnx.load(nas.folder / "m.onnx"), x.numpy())
    assert np.ptp(expected, axis=0).max() > 0.01, "the outputs must depend on the input"
    np.testing.assert_allclose(actual, expected, 0, 1e-4)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "last",
    [
        make_node("Add", ["r", "by_channel"], ["y"]),
        make_node("Flatten", ["r"], ["y"]),
        # These mix the cases, or treat them unlike, so the batch must stay whole.
        make_node("Add", ["r", "by_case"], ["y"]),
        make_node("Add", ["r", "more_axes"], ["y"]),
        make_node("Softmax", ["r"], ["y"], axis=0),
        make_node("Conv", ["x", "x"], ["y"]),
        make_node("Identity", ["by_case"], ["y"]),
    ],
    ids=lambda node: "-".join([node.op_type, *node.input]),
)
def test_a_batch_that_is_too_large_for_the_cache(nas, last, threads):
    shapes = {
        "x": (13, 2, 49, 49),
        "w": (12, 2, 3, 3),
        "by_channel": (1, 12, 1, 1),
        "by_case": (13, 1, 1, 1),
        "more_axes": (1, 1, 1, 1, 1),
    }
    rng = np.random.default_rng(0)
    tensors = {name: rng.normal(0, 0.3, shape).astype("f") for name, shape in shapes.items()}
    x = tensors.pop("x")
    nodes = [make_node("Conv", ["x", "w"], ["c"], pads=[1] * 4), make_node("Relu", ["c"], ["r"])]
    model = model_with([*nodes, last], {"x": x}, ["r", "y"], tensors)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    actual = outputs_of(nas, *write(nas, model, x), f"--threads={threads}")
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4, strict=True)


def test_arrays_as_numpy_saves_them(nas):
    for array in np.asfortranarray(X), X.astype(">f4"), np.int64(2**62 + 1), X[:0] > 1, X > 2:
        model = model_with([], {"x": np.asarray(array, array.dtype.newbyteorder("="))}, ["x"])
        np.testing.assert_array_equal(run(nas, model, array)[0], array)


def test_unsorted_nodes_and_tensors_listed_as_inputs(nas):
    nodes = [make_node("Neg", ["sum"], ["y"]), make_node("Add", ["x", "w"], ["sum"])]
    model = model_with(nodes, {"w": X, "x": X}, ["y", "sum", "y"], {"w": 2 * X}, 8)
    np.testing.assert_array_equal(run(nas, model, X), [-3 * X, 3 * X, -3 * X])


def with_tensor(**fields):
    model = single("Add", X)
    for name, value in fields.items():
        model.graph.initializer[0].ClearField(name)
        model.graph.initializer[0].MergeFrom(onnx.TensorProto(**{name: value}))
    return model


def nested(levels):
    """A model whose graph has a node whose attribute is a graph, and so on."""
    size, heads = 0, []
    for tag in [0x32, 0x2A, 0x0A] * levels + [0x3A]:
        heads.append(bytes([tag, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]))
        size += 4
    return b"".join(reversed(heads))


def chain(*links):
    return model_with([make_node("Neg", [a], [b]) for a, b in links], {"x": X}, ["y"])


def sparse_constant(tensor):
    return model_with([make_node("Constant", [], ["y"], sparse_value=tensor)], {"x": X}, ["y"])


REFUSALS = [
    (single("Det"), "Det 'y': the operator Det is not supported"),
    (single("Relu", domain="com.example"), "com.example.Relu is not supported"),
    (single("Ensemble", domain="nas"), "nas.Ensemble is not supported"),
    (single("Relu", slope=1), "the attribute 'slope' is not supported"),
    (single("Clip", min=0.0), "from opset 11, 'min' is an input and not an attribute"),
    (single("Softmax", axis=1.0), "'axis' must be of the type INT"),
    (single("Gelu", approximate="fast"), "'fast' is not supported"),
    (single("Gelu", opset=17), "from opset 20"),
    (single("Relu", opset=99), "opset 99 is not supported"),
    (single("Add", np.float16(X)), "the type float16 is not supported"),
    (single("Add", np.float64(X)), "float32 and float64"),
    (single("And", X > 1), "the type float32 is not supported"),
    (single("Add", X.T), "Add 'y': the shapes [2, 3] and [3, 2] do not broadcast"),
    (single("Gather", np.int64([2])), "an index is out of range for the size [2]"),
    (single("Expand", np.int64([2**20, 2**20, 1, 1])), "2^31"),
    (single("Reshape", np.int64([1] * 6 + [6])), "7 axes"),
    (single("Split", np.int64([1, 2]), outputs=["y", "z"]), "do not add up"),
    (single("MaxPool", kernel_shape=[2]), "spatial axes"),
    (single("BatchNormalization", *[X[0]] * 4, outputs="ym"), "but no training_mode"),
    (single("BatchNormalization", *[X[0]] * 4, outputs="ymvs"), "cannot have 4 outputs"),
    (sparse_constant(sparse(X[0], [0, 1, 6], [2, 3])), "the sparse index 6 is out of range"),
    (sparse_constant(sparse(X[0, :1], [[0, 3]], [2, 3])), "the sparse index 3 is out of range"),
    (sparse_constant(sparse(X[0], [0, 1], [2, 3])), "sparse indices of int64 [2] do not suit"),
    (sparse_constant(onnx.SparseTensorProto(dims=[2])), "lacks values or indices"),
    (chain(("a", "b"), ("b", "a"), ("a", "y")), "there is a cycle"),
    (chain(("z", "y")), "its input 'z' is missing"),
    (chain(("x", "z")), "the output 'y' is missing"),
    (chain(("x", "y"), ("x", "y")), "two values are named 'y'"),
    (with_tensor(dims=[2**32, 2**32]), "overflows"),
    (with_tensor(dims=[2**16, 2**16]), "overflows"),
    (with_tensor(dims=[-2, -3]), "is negative"),
    (with_tensor(dims=[2**30]), "needs 4294967296 bytes, and it holds 24"),
    (with_tensor(raw_data=b"", float_data=[1]), "needs 6 values, and it holds 1"),
    (single("Relu").SerializeToString()[:-9], "cut short"),
    (nested(100_000), "nested too deeply"),
]


@pytest.mark.parametrize(("model", "message"), REFUSALS, ids=[words for _, words in REFUSALS])
def test_refused_models(nas, model, message):
    assert message in refusal(nas, model, X)


def test_one_message_lists_all_unsupported_operators(nas):
    def branch(kind):
        result = onnx.helper.make_empty_tensor_value_info(kind)
        return onnx.helper.make_graph([make_node(kind, ["x"], [kind])], kind, [], [result])

    nodes = [
        make_node("Relu", ["x"], ["a"], slope=1),  # a lesser fault, which must not hide them
        make_node("Det", ["a"], ["b"]),
        make_node("Gelu", ["b"], ["c"]),
        make_node("Det", ["c"], ["d"]),
        make_node("Fused", ["d"], ["e"], domain="com.example"),
        make_node("If", ["e"], ["y"], then_branch=branch("Unique"), else_branch=branch("Neg")),
    ]
    assert refusal(nas, model_with(nodes, {"x": X}, ["y"], opset=17), X) == (
        "nas: m.onnx: these operators are not supported: "
        "Det, Gelu (before opset 20), com.example.Fused, Unique\n"
    )


def test_refused_inputs(nas):
    model = single("Relu")
    assert "takes 1 input (x), not 2" in refusal(nas, model, X, X)
    assert "0.npy: the input 'x' must be float32 [2, 3], not float64" in refusal(
        nas, model, np.float64(X)
    )
    assert "not float32 [3, 2]" in refusal(nas, model, X.T)
    assert "0.npy: the type int16 is not supported" in refusal(nas, model, np.int16(X))
    arguments = write(nas, model, X)
    assert "with -o" in nas.refusal(*arguments[:-2])
    for content, words in (
        ((nas.folder / "0.npy").read_bytes()[:-1], "truncated"),
        (b"1,2", "neither"),
    ):
        (nas.folder / "0.npy").write_bytes(content)
        assert words in nas.refusal(*arguments)


def test_external_data(nas):
    def external(**entries):
        pairs = [onnx.StringStringEntryProto(key=k, value=str(v)) for k, v in entries.items()]
        return with_tensor(raw_data=b"", data_location=1, external_data=pairs)

    beside = nas.folder / "model-data"  # its path starts as the model's folder's does
    nas.folder = nas.folder / "model"
    (nas.folder / "below").mkdir(parents=True)
    for path in beside, nas.folder / "below/data":
        path.write_bytes(b"head" + X.tobytes())
    (nas.folder / "link").symlink_to(beside)
    for location in "../model-data", beside, "link", "below/../../model-data":
        assert "outside the model's folder" in refusal(
            nas, external(location=location, offset=4), X
        )
    assert "No such file" in refusal(nas, external(location="absent"), X)
    assert "not a regular file" in refusal(nas, external(location="below"), X)
    for entries in {"offset": 5}, {"length": 28}:
        assert "disagrees" in refusal(nas, external(location="below/data", **entries), X)
    assert "'-4' is not a number" in refusal(nas, external(location="below/data", offset=-4), X)
    np.testing.assert_array_equal(run(nas, external(location="below/data", offset=4), X), [2 * X])


def test_a_searched_model_on_either_device(nas, emulated_card):
    path = nas.search("run", "--device=cpu") / "best.onnx"
    x = np.random.default_rng(0).normal(size=(3, 2, 24)).astype(np.float32)
    expected = onnxruntime.InferenceSession(path).run(None, {"input": x})
    for device in "cpu", "cuda":
        actual = outputs_of(nas, *write(nas, onnx.load(path), x), "--device", device)
        np.testing.assert_allclose(actual, expected, 0, 1e-5)
    message = nas.refusal(*write(nas, single("Sin"), X), "--device=cuda")
    assert "Sin 'y' runs only on the CPU" in message


def test_auto_leaves_a_card_that_fails_its_check(nas, emulated_card, monkeypatch):
    monkeypatch.setenv("EMULATED_IDLE_AFTER", "1")
    command = write(nas, single("Relu"), X)
    assert "computes a test step wrongly" in nas.refusal(*command, "--device=cuda")
    assert "using the CPU, since cuda:0" in nas(*command, "--device=auto").stderr
    np.testing.assert_array_equal(outputs_of(nas, *command, "--device=auto"), [np.maximum(X, 0)])
