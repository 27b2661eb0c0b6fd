"""Trains the leading network of a run from scratch, as one usually would in PyTorch: AdamW with one
cycle, on one thread and without augmentation.

  pytorch_fit.py BEST.JSON DATA.NPZ   ->  one JSON line
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pytorch_common as common
import torch
import torch.nn.functional as F
from pytorch_retrain import Network

STEPS, BATCH = 2500, 32  # as in the first release's final fit


def main() -> None:
    best, arrays = json.loads(Path(sys.argv[1]).read_text())["networks"][0], np.load(sys.argv[2])
    common.configure()
    torch.set_num_threads(1)
    began = time.process_time()
    classes, labels = np.unique(arrays["y_train"], return_inverse=True)
    mean, deviation = arrays["x_train"].mean(), arrays["x_train"].std()
    x, x_test = (torch.tensor((arrays[key] - mean) / deviation) for key in ("x_train", "x_test"))
    y = torch.tensor(labels)
    data = {"synthetic": {"shape": best["input"], "classes": len(classes)}}
    space = {"cells": best["cells"], "ensembles": {"head": [best["head"]]}}
    net = Network({"data": data, "space": space})
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randperm(len(x))[:BATCH]
        optimizer.zero_grad()
        torch.autograd.backward(F.cross_entropy(net(x[batch]), y[batch], label_smoothing=0.05))
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        predicted = torch.cat([net.eval()(part).argmax(1) for part in torch.split(x_test, BATCH)])
    accuracy = 100 * np.mean(classes[predicted.numpy()] == arrays["y_test"])
    print(json.dumps({"accuracy": accuracy, "core_seconds": time.process_time() - began}))


if __name__ == "__main__":
    main()
