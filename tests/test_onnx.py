"""Exported models against ONNX's checker and ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import cell, result_of, waves
from reference import ACTIVATIONS

CONVS = ["conv1", "conv3", "conv9", "conv5d3", "tconv5", "tconv3d2", "sep5", "sep3d2", "skip"]
CANDIDATES = (
    [("conv", name) for name in CONVS]
    + [("activation", name) for name in ACTIVATIONS]
    + [("pool", "max"), ("pool", "mean"), ("norm", "batch"), ("norm", "instance")]
    + [("head", name) for name in ("mean", "max", "bins2", "bins8")]
)
SEQUENTIAL = ["diff5", "diff3d2", "rnn", "gru", "lstm", "bigru", "bilstm"]
ONLY_1D = [("conv", name) for name in SEQUENTIAL] + [("head", "last")]


def checked_session(path):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize(
    ("kind", "name", "size"),
    [(*each, [13]) for each in CANDIDATES + ONLY_1D] + [(*each, [7, 10]) for each in CANDIDATES],
    ids=str,
)
def test_every_candidate(probe, tmp_path, kind, name, size):
    values, labels = waves(45, (3, *size))
    np.savez(tmp_path / "data.npz", x_train=values, y_train=labels)
    single = {
        "conv": "conv3",
        "activation": "tanh",
        "pool": "mean",
        "norm": "batch",
        "head": "mean",
    }
    small = [length // 2 for length in size]
    width = 7 if name == "bigru" else 6  # which two directions cannot share evenly
    cells = [  # norms after a convolution fold into it, and the others cannot
        cell("a", width, size, ["in", "conv3", "norm", "activation"], ["in", "norm", "conv1"]),
        cell("b", width, small, ["a", "conv", "norm", "pool"], ["a", "pool", "conv"], "product"),
    ]
    space = {"ensembles": single | {kind: name}, "cells": cells}
    _, arrays = probe({"data": {"train": "data.npz"}, "space": space}, 12)
    session = checked_session(tmp_path / "model.onnx")
    for ours in ("final", "loaded"):  # as trained, and as read back from the file
        (theirs,) = session.run(None, {"input": arrays[f"{ours}/x"]})
        np.testing.assert_allclose(arrays[f"{ours}/probabilities"], theirs, rtol=0, atol=1e-4)
        assert np.ptp(theirs, axis=0).max() > 1e-3, "the outputs must depend on the input"


@pytest.mark.parametrize("shape", [(2, 30), (1, 9, 12)])
def test_the_reported_score_is_the_models(nas, shape):
    names = np.array(['a "quoted" one', "b\\", "é"])
    (x, y), (x_test, y_test) = waves(80, shape), waves(101, shape, seed=1)
    y_test[::7] = 0  # so that some are wrong
    np.savez(nas.folder / "d.npz", x_train=x, y_train=names[y], x_test=x_test, y_test=names[y_test])
    run = nas.search(data={"train": "d.npz"})
    session = checked_session(run / "best.onnx")
    classes = np.array(json.loads(session.get_modelmeta().custom_metadata_map["classes"]))
    assert list(classes) == list(names)

    (probabilities,) = session.run(["probabilities"], {"input": x_test})
    best = result_of(run)["best"]
    assert best["test"]["accuracy"] == pytest.approx(np.mean(probabilities.argmax(1) == y_test))
    loss = -np.log(probabilities[np.arange(len(y_test)), y_test]).mean()
    assert best["test"]["loss"] == pytest.approx(loss, rel=1e-4)
    (alone,) = session.run(None, {"input": x_test[:1]})
    np.testing.assert_allclose(alone, probabilities[:1], atol=1e-5)

    tensors = onnx.load(run / "best.onnx").graph.initializer
    trained = [t for t in tensors if t.name.endswith(("weight", "bias", "depthwise"))]
    assert best["params"] == sum(np.prod(tensor.dims) for tensor in trained)
