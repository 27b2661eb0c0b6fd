"""nas run: ONNX's own cases, its inputs and devices, and what it refuses."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnx.helper import make_node
from onnx_cases import model_with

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


def run(nas, model, *inputs, device="cpu"):
    return outputs_of(nas, *write(nas, model, *inputs), "--device", device)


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


def sparse(values, indices, shape):
    parts = map(numpy_helper.from_array, (values, np.int64(indices)))
    return onnx.helper.make_sparse_tensor(*parts, shape)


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
        actual = run(nas, onnx.load(path), x, device=device)
        np.testing.assert_allclose(actual, expected, 0, 1e-5)


def test_auto_leaves_a_card_that_fails_its_check(nas, emulated_card, monkeypatch):
    monkeypatch.setenv("EMULATED_IDLE_AFTER", "1")
    command = write(nas, single("Relu"), X)
    assert "computes a test step wrongly" in nas.refusal(*command, "--device=cuda")
    assert "using the CPU, since cuda:0" in nas(*command, "--device=auto").stderr
    np.testing.assert_array_equal(outputs_of(nas, *command, "--device=auto"), [np.maximum(X, 0)])
