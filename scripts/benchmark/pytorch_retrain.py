"""PyTorch baseline for one training step of a network without choices: ordinary modules, clipping
and fused AdamW.

  pytorch_retrain.py CONFIG [STEPS]   ->  one JSON line
"""

import math
import re
import sys
from pathlib import Path
from typing import Any

import pytorch_common as common
import torch
import yaml
from torch import Tensor, nn


class Slope(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        padded = nn.functional.pad(x, (1, 1))
        return (padded[..., 2:] - padded[..., :-2]) / 2


def layer_of(name: str, channels: int, size: list[int], cell: common.Config) -> Any:
    rank, out = len(size), cell["channels"]
    if match := re.fullmatch(r"(conv|sep|diff)(\d+)(?:d(\d+))?", name):
        conv, taps, dilation = getattr(nn, f"Conv{rank}d"), int(match[2]), int(match[3] or 1)
        same = {"padding": taps // 2 * dilation, "dilation": dilation}
        if match[1] == "conv":
            return conv(channels, out, taps, **same)
        if match[1] == "diff":
            return nn.Sequential(Slope(), conv(channels, out, taps, **same))
        depthwise = conv(channels, channels, taps, groups=channels, bias=False, **same)
        return nn.Sequential(depthwise, conv(channels, out, 1))
    if name in ("batch", "instance"):
        return getattr(nn, f"{name.title()}Norm{rank}d")(channels)
    if name in ("max", "mean"):
        return common.pool_layer(name, size, cell["size"])
    return {"gelu": nn.GELU("tanh"), "mish": nn.Mish(), "relu": nn.ReLU()}[name]


class Network(nn.Module):
    def __init__(self, config: common.Config) -> None:
        super().__init__()
        data, space = config["data"]["synthetic"], config["space"]
        self.cells, self.branches = space["cells"], nn.ModuleDict()
        shapes = {"in": (data["shape"][0], data["shape"][1:])}
        for cell in self.cells:
            for side in ("left", "right"):
                channels, size = shapes[cell[side]["from"]]
                chain = self.branches[cell["id"] + side] = nn.Sequential()
                for name in cell[side]["chain"]:
                    chain.append(layer_of(name, channels, size, cell))
                    size = cell["size"] if name in ("max", "mean") else size
                    if name.startswith(("conv", "sep", "diff")):
                        channels = cell["channels"]
            shapes[cell["id"]] = (cell["channels"], cell["size"])
        (head,) = space["ensembles"]["head"]
        bins = [min(int(head[4:]) if head.startswith("bins") else 1, length) for length in size]
        linear = nn.Linear(channels * math.prod(bins), data["classes"])
        self.head = nn.Sequential(common.pool_layer(head, size, bins), nn.Flatten(), linear)

    def forward(self, x: Tensor) -> Any:
        return self.head(common.run_cells(self.cells, self.branches, x))


def count_work(net: nn.Module, x: Tensor) -> dict[str, float]:
    """The least arithmetic and memory traffic of a step. Each convolution takes three passes, and
    each pass reads or writes its input and its output once. All other layers count as free."""
    macs = values = 0

    def count(layer: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        nonlocal macs, values
        macs += layer.weight[0].numel() * output.numel()
        values += inputs[0].numel() + output.numel()

    convs = [layer for layer in net.modules() if isinstance(layer, nn.Conv1d | nn.Conv2d)]
    hooks = [layer.register_forward_hook(count) for layer in convs]
    net(x)
    for hook in hooks:
        hook.remove()
    return {"gflop_per_step": 6e-9 * macs, "gb_per_step": 12e-9 * values}


def main() -> None:
    config = yaml.safe_load(Path(sys.argv[1]).read_text())
    common.configure()
    net = Network(config).to(common.DEVICE)
    x, y = common.random_batch(config)
    if x.dim() == 4:
        net = net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    common.report_training(net, lambda: net(x), y, **count_work(net, x))


if __name__ == "__main__":
    main()
