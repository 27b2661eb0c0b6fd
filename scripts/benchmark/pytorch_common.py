"""What the PyTorch baselines share: fair settings, the batch, timing and the report.

Import it before torch, which reads the settings below when it loads.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

# Without these PyTorch loses much of a step to page faults and to evicted oneDNN primitives.
FAIR = {
    "MALLOC_MMAP_THRESHOLD_": "2000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "16384",
    "LRU_CACHE_CAPACITY": "4096",
}
if FAIR.keys() - os.environ.keys():
    os.execve(sys.executable, [sys.executable, *sys.argv], FAIR | dict(os.environ))

import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402
from torch import Tensor, nn  # noqa: E402

Config = dict[str, Any]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WARM_UP_STEPS = 3
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": lambda x: F.gelu(x, approximate="tanh"),
    "hardsigmoid": F.hardsigmoid,
    "hardtanh": F.hardtanh,
    "lisht": lambda x: x * torch.tanh(x),
    "mish": F.mish,
    "relu": F.relu,
}


def run_cells(cells: list[Config], branches: nn.ModuleDict, x: Tensor) -> Tensor:
    values = {"in": x}
    for cell in cells:
        a, b = (branches[cell["id"] + s](values[cell[s]["from"]]) for s in ("left", "right"))
        x = values[cell["id"]] = a + b if cell["join"] == "sum" else a * b
    return x


def configure() -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.backends.mkldnn.enabled = os.environ.get("ONEDNN") != "0"  # type: ignore[assignment]
    torch.backends.cudnn.benchmark = True


def pool_layer(name: str, size_in: Sequence[int], size: Sequence[int]) -> nn.Module:
    stride = [a // b for a, b in zip(size_in, size, strict=True)]
    window = [a - (b - 1) * s for a, b, s in zip(size_in, size, stride, strict=True)]
    kind = "Max" if name == "max" else "Avg"
    layer: nn.Module = getattr(nn, f"{kind}Pool{len(size)}d")(window, stride)
    return layer


def random_batch(config: Config) -> tuple[Tensor, Tensor]:
    data, batch = config["data"]["synthetic"], config["search"]["batch_size"]
    x = torch.randn(batch, *data["shape"], device=DEVICE)
    if x.dim() == 4:
        x = x.contiguous(memory_format=torch.channels_last)
    return x, torch.randint(data["classes"], (batch,), device=DEVICE)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def gemm_gflops() -> float:
    """The rate of a large float32 matrix product: the practical limit."""
    n = 8192 if DEVICE == "cuda" else 1536
    a = torch.randn(n, n, device=DEVICE)
    return 2e-9 * n**3 / statistics.median(seconds_of(lambda: a @ a) for _ in range(8))


def copy_gb_per_second() -> float:
    """The bytes read and written by copies that stay in each thread's second-level cache."""
    a, b = torch.ones(2, 65536 * torch.get_num_threads(), device=DEVICE)
    return (
        2e-9 * int(a.nbytes) / statistics.median(seconds_of(lambda: b.copy_(a)) for _ in range(500))
    )


def report(step: Callable[[], None], steps: int, **fields: object) -> None:
    times = [seconds_of(step) for _ in range(WARM_UP_STEPS + steps)]
    status = Path("/proc/self/status").read_text().splitlines()
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    measured = {
        "device": DEVICE,
        "step_ms": round(1e3 * statistics.median(times[WARM_UP_STEPS:]), 2),
        "first_step_s": round(times[0], 1),
        "peak_rss_mb": peak // 1024,
        "gemm_gflops": round(gemm_gflops(), 1),
        "copy_gb_per_second": round(copy_gb_per_second(), 1),
    }
    print(json.dumps(fields | measured))


def report_training(
    net: nn.Module, scores: Callable[[], Tensor], y: Tensor, **fields: float
) -> None:
    """Times steps with clipping and fused AdamW, as many as the second argument says."""
    weights = list(net.parameters())
    optimizer = torch.optim.AdamW(weights, 1e-3, weight_decay=0.05, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(F.cross_entropy(scores(), y, label_smoothing=0.05))
        nn.utils.clip_grad_norm_(weights, 5, foreach=True)
        optimizer.step()

    steps = int(sys.argv[2]) if len(sys.argv) > 2 else 7
    report(step, steps, weights=sum(p.numel() for p in weights), logits=0, **fields)
