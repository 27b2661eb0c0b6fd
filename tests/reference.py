"""A supernet in PyTorch, in float64, written from docs/search-space.md: every candidate is run."""

import re

import torch
import torch.nn.functional as F

ACTIVATIONS = {
    "gelu": lambda x: F.gelu(x, approximate="tanh"),
    "hardsigmoid": F.hardsigmoid,
    "hardtanh": F.hardtanh,
    "lisht": lambda x: x * torch.tanh(x),
    "mish": F.mish,
    "relu": F.relu,
    "leakyrelu": F.leaky_relu,
    "sigmoid": torch.sigmoid,
    "softplus": F.softplus,
    "tanh": torch.tanh,
    "asinh": torch.asinh,
    "identity": lambda x: x,
}

# The place in ONNX's order of each of PyTorch's gates.
GATE_ORDERS = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 2, 3, 1]}


def of_rank(name, x):
    return getattr(F, f"{name}{x.dim() - 2}d")


def pool(x, name, size):
    stride = [a // b for a, b in zip(x.shape[2:], size, strict=True)]
    window = [a - (b - 1) * s for a, b, s in zip(x.shape[2:], size, stride, strict=True)]
    return of_rank("max_pool" if name == "max" else "avg_pool", x)(x, window, stride)


def convolve(x, family, taps, dilation, own):
    """Weights are stored as [taps..., in, out]."""
    same = {"padding": taps // 2 * dilation, "dilation": dilation}
    in_out, out_in = ((-2, -1), (0, 1)), ((-1, -2), (0, 1))
    if family == "tconv":
        return of_rank("conv_transpose", x)(x, own("weight").movedim(*in_out), own("bias"), **same)
    if family == "sep":
        x = of_rank("conv", x)(x, own("depthwise").movedim(*in_out), groups=x.shape[1], **same)
        same = {}
    if family == "diff":
        padded = F.pad(x, (1, 1))
        x = (padded[..., 2:] - padded[..., :-2]) / 2
    return of_rank("conv", x)(x, own("weight").movedim(*out_in), own("bias"), **same)


def reorder_gates(tensor, family):
    order = GATE_ORDERS[family]
    return tensor.unflatten(0, (len(order), -1))[order].flatten(0, 1)


def recur(x, family, own, channels):
    """Each parameter's first axis is the direction."""
    sides, _, width = own("h2h_weight").shape
    layer = getattr(torch.nn, family.upper())(x.shape[1], width, bidirectional=sides == 2)
    parameters = {}
    for side, ending in enumerate(["_l0", "_l0_reverse"][:sides]):
        tensors = own("i2h_weight")[side], own("h2h_weight")[side], *own("bias")[side].chunk(2)
        for name, tensor in zip(
            ["weight_ih", "weight_hh", "bias_ih", "bias_hh"], tensors, strict=True
        ):
            parameters[name + ending] = reorder_gates(tensor, family)
    y, _ = torch.func.functional_call(layer, parameters, x.permute(2, 0, 1), strict=True)
    return y.permute(1, 2, 0)[:, :channels]


class Supernet:
    def __init__(self, arch, tensors):
        self.arch, self.tensors, self.training = arch, tensors, True

    def candidate(self, x, name, own, cell):
        if match := re.fullmatch(r"(conv|tconv|sep|diff)(\d+)(?:d(\d+))?", name):
            return convolve(x, match[1], int(match[2]), int(match[3] or 1), own)
        if name.removeprefix("bi") in GATE_ORDERS:
            return recur(x, name.removeprefix("bi"), own, cell["channels"])
        if name == "batch":
            statistics = own("mean"), own("variance")
            return F.batch_norm(x, *statistics, own("scale"), own("shift"), self.training)
        if name == "instance":
            return F.instance_norm(x)
        if name in ("max", "mean"):
            return pool(x, name, cell["size"])
        return x if name == "skip" else ACTIVATIONS[name](x)

    def head(self, x, name, own, cell):
        x = x[..., -1:] if name == "last" else x
        bins = int(name[4:]) if name.startswith("bins") else 1
        summary = pool(x, name, [min(bins, length) for length in x.shape[2:]])
        return summary.flatten(1) @ own("weight") + own("bias")

    def ensemble(self, x, site, names, build, cell=None):
        names = [names] if isinstance(names, str) else names
        shares = self.tensors[f"{site}.logits"].softmax(0) if len(names) > 1 else [1]
        return sum(
            share * build(x, name, lambda field, n=name: self.tensors[f"{site}.{n}.{field}"], cell)
            for share, name in zip(shares, names, strict=True)
        )

    def __call__(self, x):
        x = (x - self.tensors["input.mean"]) * self.tensors["input.factor"]
        values = {"in": x}
        for cell in self.arch["cells"]:
            ends = []
            for side in ("left",) if cell["right"]["chain"] == ["none"] else ("left", "right"):
                x = values[cell[side]["from"]]
                for step, names in enumerate(cell[side]["chain"]):
                    site = f"{cell['id']}.{side}.{step}"
                    x = self.ensemble(x, site, names, self.candidate, cell)
                ends.append(x)
            x = values[cell["id"]] = sum(ends) if cell["join"] == "sum" else ends[0] * ends[1]
        return self.ensemble(x, "head", self.arch["head"], self.head)
