"""Models from other tools' exporters, against ONNX Runtime and PyTorch."""

import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from exported_models import MODELS
from test_onnx_operators import gradients_of
from test_run import outputs_of, run
from torch import nn


def test_stored_exports(nas, shared):
    folders = sorted(shared.glob("cases/models/*"))
    assert folders
    for folder in folders:
        (y,) = outputs_of(nas, "run", folder / "model.onnx", folder / "x.npy", "-o", "out")
        expected = np.load(folder / "reference.npy")
        np.testing.assert_allclose(y, expected, 0, 1e-5, err_msg=folder.name, strict=True)


def export(network, x, path, dynamo):
    """Leaves the batch size open."""
    if dynamo:
        pytest.importorskip("onnxscript", reason="skipped: PyTorch's new exporter needs onnxscript")
    free = {"dynamic_shapes": ({0: "cases"},)} if dynamo else {"dynamic_axes": {"x": {0: "cases"}}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network, (x,), path, input_names=["x"], dynamo=dynamo, **free)
    return onnx.load(path)


@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
@pytest.mark.parametrize("make", MODELS)
def test_outputs_and_gradients(nas, build, request, make, dynamo):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network, x = make().eval(), torch.randn(3, *MODELS[make], requires_grad=True)
    path, cases = nas.folder / "exported.onnx", x.detach().numpy()
    model = export(network, torch.randn_like(x), path, dynamo)
    (expected,) = onnxruntime.InferenceSession(path).run(None, {"x": cases})
    assert np.ptp(expected, axis=0).max() > 0.01, "the outputs must depend on the input"
    devices = ["cpu"]
    if request.config.getoption("--emulator"):
        request.getfixturevalue("emulated_card")
        devices.append("cuda")
    for device in devices:
        (actual,) = run(nas, model, cases, device=device)
        np.testing.assert_allclose(actual, expected, 0, 1e-5, err_msg=device, strict=True)
    del model.graph.input[:]  # x becomes a weight
    model.graph.initializer.append(onnx.numpy_helper.from_array(cases, "x"))
    for device in devices:
        gradients = gradients_of(nas, build, model, device)
        seed = torch.tensor(gradients[model.graph.output[0].name])
        (wanted,) = torch.autograd.grad(network(x), x, seed)
        np.testing.assert_allclose(gradients["x"], wanted, 1e-4, 1e-5, err_msg=device)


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
def test_larger_networks(nas, make, size):
    torch.manual_seed(0)
    network, x = make(), torch.randn(2, 3, size, size)
    with torch.no_grad():
        for module in network.modules():
            module.momentum = 1  # so that one batch gives the norms their statistics
        network(x)
        expected = network.eval()(x).numpy()
    (actual,) = run(nas, export(network, x[:1], nas.folder / "m.onnx", False), x.numpy())
    assert np.ptp(expected, axis=0).max() > 0.01, "the outputs must depend on the input"
    np.testing.assert_allclose(actual, expected, 0, 1e-4)
