"""Whole supernets against PyTorch: losses, every gradient, optimiser steps and evaluation."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import cell
from reference import ACTIVATIONS, Supernet

STATISTICS = ("input.mean", "input.factor", ".batch.mean", ".batch.variance", ".difference")


def everything(size):
    """Every kind of candidate, both joins, and tensors with several readers."""
    half = [length // 2 for length in size]
    return {
        "ensembles": {
            "conv": ["conv1", "conv3", "conv5d2", "tconv3", "tconv3d2", "sep3", "sep7", "skip"],
            "activation": list(ACTIVATIONS),
            "head": ["mean", "max", "bins2"],
        },
        "cells": [
            cell("a", 5, size, ["in", "conv", "norm", "activation"], ["in", "conv"]),
            cell("b", 5, half, ["a", "activation", "pool", "conv"], ["a", "pool"], "product"),
            cell("c", 19, half, ["b", "conv", "norm"], ["in", "conv", "activation", "pool"]),
        ],
    }


SUPERNETS = {
    "signal": ([3, 17], everything([17])),
    "image": ([2, 9, 7], everything([9, 7])),
    "slopes": (
        [3, 17],
        {"cells": [cell("a", 5, [17], ["in", ["diff3", "conv5"]], ["in", "diff5d2"])]},
    ),
    "blocks signal": ([1, 40], {}),
    "blocks image": ([3, 12, 12], {"depth": 3}),
    "recurrent": (
        [3, 11],
        {
            "ensembles": {"head": ["mean", "last"]},
            "cells": [
                cell("a", 7, [11], ["in", "recurrent"], ["in", ["conv3", "gru", "conv5"]]),
                cell("b", 36, [5], ["a", "pool", ["bilstm", "conv3"]], ["a", "pool", "recurrent"]),
            ],
        },
    ),
    "classic": ([2, 10], {"preset": "classic", "depth": 15}),
}


def config_of(name, **search):
    shape, space = SUPERNETS[name]
    return {
        "threads": 2,
        "data": {"synthetic": {"shape": shape, "classes": 4, "cases": 60}},
        "space": space,
        "search": {"batch_size": 7, **search},
    }


def tensors_at(arrays, prefix):
    return {
        key.removeprefix(prefix): torch.tensor(value, dtype=torch.float64)
        for key, value in arrays.items()
        if key.startswith(prefix)
    }


def learned(tensors, role):
    return {
        name: tensor.requires_grad_()
        for name, tensor in tensors.items()
        if not name.endswith(STATISTICS) and name.endswith(".logits") == (role == "logits")
    }


def loss_at(arch, tensors, arrays, at):
    x, targets = (torch.tensor(arrays[f"{at}/{key}"]).double() for key in ("x", "targets"))
    return F.cross_entropy(Supernet(arch, tensors)(x), targets)


@pytest.mark.parametrize("name", SUPERNETS)
def test_loss_and_every_gradient(probe, name, variant):
    # A large rate spreads the probabilities, so that a mix-up of candidates shows.
    arch, arrays = probe(config_of(name, logits={"lr": 0.4}), 3, variant)
    for role in ("logits", "weights"):
        at = f"2/{role}"
        tensors = tensors_at(arrays, f"{at}/value/")
        wanted = learned(tensors, role)
        loss = loss_at(arch, tensors, arrays, at)
        assert arrays[f"{at}/loss"] == pytest.approx(loss.item(), rel=1e-5)
        gradients = torch.autograd.grad(loss, list(wanted.values()))
        floor = 1e-6 * max(gradient.abs().max().item() for gradient in gradients)
        for key, gradient in zip(wanted, gradients, strict=True):
            tolerance = 2e-4 * gradient.abs().max().item() + 10 * floor
            actual = arrays[f"{at}/gradient/{key}"]
            np.testing.assert_allclose(actual, gradient, rtol=0, atol=tolerance, err_msg=key)


@pytest.mark.parametrize("name", SUPERNETS)
def test_running_statistics_and_evaluation(probe, name, variant):
    arch, arrays = probe(config_of(name), 4, variant)
    tensors, final = tensors_at(arrays, "3/weights/value/"), tensors_at(arrays, "final/value/")
    loss_at(arch, tensors, arrays, "3/weights")  # updates the statistics in place
    for key in (key for key in tensors if key.endswith(STATISTICS)):
        np.testing.assert_allclose(final[key], tensors[key], rtol=1e-4, atol=1e-6, err_msg=key)
    network = Supernet(arch, final)
    network.training = False
    expected = network(torch.tensor(arrays["final/x"]).double()).softmax(1)
    np.testing.assert_allclose(arrays["final/probabilities"], expected, atol=1e-5)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
@pytest.mark.parametrize("clip", [0, 0.1])
def test_optimiser_steps(probe, optimizer, clip, variant):
    steps, decay = 6, 0.1 * (optimizer == "adamw")  # PyTorch's SGD does not decouple its decay
    settings = {"optimizer": optimizer, "lr": 0.05, "momentum": 0.8, "weight_decay": decay}
    settings |= {"schedule": "cosine", "clip": clip}
    _, arrays = probe(config_of("signal", weights=settings), steps, variant)
    weights = learned(tensors_at(arrays, "0/weights/value/"), "weights")
    if optimizer == "adamw":
        theirs = torch.optim.AdamW(weights.values(), 0.05, (0.8, 0.999), weight_decay=decay)
    else:
        theirs = torch.optim.SGD(weights.values(), 0.05, momentum=0.8)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(theirs, steps)
    for step in range(steps):
        gradients = tensors_at(arrays, f"{step}/weights/gradient/")
        for key, tensor in weights.items():
            tensor.grad = gradients[key]
        if clip:
            assert torch.nn.utils.clip_grad_norm_(weights.values(), clip) > clip
        theirs.step()
        schedule.step()
    for key, tensor in weights.items():
        actual = arrays[f"final/value/{key}"]
        np.testing.assert_allclose(actual, tensor.detach(), atol=1e-5, err_msg=key)
