"""Calls single functions of the C export on the emulated Cortex-M4, and counts instructions."""

import random
import re
from collections.abc import Callable
from pathlib import Path

from board import ROOT, run_on_board

Sizes = Callable[[], list[int]]
draw = random.Random(0)

# Y is the output and S is scratch memory. X holds floats from -2 to 2, which also serve as codes.
PRELUDE = """
#include "nn/activation.h"
#include "search/firmware/layers/int8.h"
#define X(ID, name, exponential, onnx, c, torch) static float model_##name(float x) { return c; }
ACTIVATIONS(X)
#undef X
extern void *Y, *S, *X, *POSITIVE, *PLACES;
extern struct model_input *INPUT;
"""
MAIN = """
#include "board.h"
#include <stdio.h>
#include <stdlib.h>
void *Y = (void *)0x20000000, *S = (void *)0x20100000, *X = (void *)0x20200000, *POSITIVE, *PLACES;
struct model_input *INPUT = &(struct model_input){(float *)0x20200000};
static float positive[4096], places[4096];
int main(void) {
    freopen("calls", "r", stdin);
    for (int i = 0; i < 1 << 18; i++)
        ((float *)X)[i] = (float)rand() / (float)RAND_MAX * 4 - 2;
    for (int i = 0; i < 4096; i++)
        positive[i] = 0.5f, places[i] = i < 2 ? -1 : 1.5f;
    POSITIVE = positive, PLACES = places;
    for (int which, n[8], *k = n; scanf("%d", k) == 1;) {
        if (++k <= n + 7)
            continue;
        scanf("%d", &which);
        uint32_t start = BOARD_TICKS;
        calls[which](k = n);
        printf("%lu\\n", board_instructions_since(start));
    }
}
"""


def between(low: int, high: int) -> int:
    """As often in each octave."""
    return int(low * ((high + 1) / low) ** draw.random())


def channels() -> int:
    return between(1, 64)


def length() -> int:
    return between(2, 200)


def taps() -> int:
    return draw.choice([1, 3, 3, 5, 7, 9])


def extent(rank: int) -> list[int]:
    return [1] * (3 - rank) + [between(2, [200, 20, 6][rank - 1]) for _ in range(rank)]


def sweep(*ranks: int) -> list[int]:
    rank = draw.choice(ranks)
    return [
        *extent(rank),
        rank,
        taps() if rank == 1 else draw.choice([3, 5]),
        between(1, 8 // rank),
    ]


def pool1d() -> list[int]:
    new = draw.choice([1, between(1, 100)])
    return [channels(), draw.choice([2 * new, 2 * new + 1, new * between(2, 30)]), new]


def pool() -> list[int]:
    sizes = extent(draw.choice([2, 2, 3]))
    return [channels(), *sizes, *(max(size // between(2, 5), 1) for size in sizes)]


def spectrogram() -> list[int]:
    size, frames = 2 ** draw.randint(4, 10), between(1, 30)
    columns = draw.choice([1, frames])
    return [between(1, 4), size + 8 * frames, size, 8, frames, between(3, size // 4), columns]


def line() -> list[int]:
    return [between(2, 4000)]


def lines() -> list[int]:
    return [channels(), length()]


def case() -> list[int]:
    return [between(1, 12), draw.choice([1, between(1, 30)]), between(4, 500)]


def dense() -> list[int]:
    return [between(1, 32), between(1, 32), *sweep(1, 1, 1, 2, 2, 3)]


def recurrence() -> list[int]:
    return [between(1, 32), between(1, 32), between(1, 40), 1]


def matrix() -> list[int]:
    return [between(2, 400), between(1, 50)]


# The addresses that each procedure takes, and a draw of its numbers.
PROCEDURES: dict[str, tuple[str, Sizes]] = {
    "scale_input": ("Y INPUT X X", case),
    "add": ("Y X X", line),
    "multiply": ("Y X X", line),
    "centre": ("Y X X", lines),
    "shift": ("Y X X", lines),
    "scale": ("Y X X", lines),
    "conv": ("Y X X X", dense),
    "depthwise": ("Y X X", lambda: [channels(), *sweep(2, 2, 3)]),
    "depthwise1d": ("Y X X", lambda: [*lines(), taps(), between(1, 8)]),
    "pool1d": ("Y X", lambda: [draw.randint(0, 1), *pool1d()]),
    "pool": ("Y X", lambda: [draw.randint(0, 1), *pool()]),
    "batch_norm": ("Y X X X X POSITIVE", lines),
    "instance_norm": ("Y X", lines),
    "rnn": ("Y X X X X", recurrence),
    "gru": ("Y X X X X", recurrence),
    "lstm": ("Y X X X X S", recurrence),
    "input_spectrogram": ("Y INPUT X PLACES X X S", spectrogram),
    "spectrogram": ("Y X X PLACES S", spectrogram),
    "crop": ("Y X", lambda: [channels(), 200, draw.choice([1, length()])]),
    "linear": ("Y X X X", matrix),
    "softmax": ("Y X", lambda: [between(2, 200)]),
    "quantize": ("Y X X", line),
    "quantize_input": ("Y INPUT X X X", case),
    "dequantize": ("Y X X", line),
    "look_up": ("Y X X", line),
    "add_int8": ("Y X X X", line),
    "norm_int8": ("Y X X", lines),
    "conv_int8": ("Y X X X X S", dense),
    "pointwise_int8": ("Y X X X X S", lambda: [channels(), channels(), between(4, 200)]),
    "depthwise_int8": ("Y X X X S", lambda: [channels(), *sweep(2, 2, 3)]),
    "depthwise1d_int8": ("Y X X X S", lambda: [*lines(), taps(), between(1, 8)]),
    "three_taps_int8": ("Y X X X", lambda: [*lines(), between(1, 8)]),
    "max1d_int8": ("Y X", pool1d),
    "mean1d_int8": ("Y X X", pool1d),
    "pool_int8": ("Y X X", pool),
    "linear_int8": ("Y X X X X", matrix),
}
ACTIVATIONS = re.findall(r"^    X\([A-Z]+, (\w+),", (ROOT / "nn/activation.h").read_text(), re.M)


def caller(name: str) -> str:
    """A function that makes the call, given its numbers."""
    if name in ACTIVATIONS:
        call = f"model_activate(Y, X, n[0], model_{name})"
    else:
        addresses, sizes = PROCEDURES[name]
        arguments = addresses.split() + [f"n[{i}]" for i in range(len(sizes()))]
        call = f"model_{name}({', '.join(arguments)})"
    return f"void call_{name}(const int *n) {{ {call}; }}\n"


def measure(folder: Path, calls: list[tuple[str, list[int]]]) -> list[int]:
    """Gives the instructions of each call, which is a function's name and its numbers."""
    names = sorted({name for name, _ in calls})
    table = f"void (*const calls[])(const int *) = {{{', '.join(f'call_{n}' for n in names)}}};"
    (folder / "fit.c").write_text(PRELUDE + "".join(map(caller, names)) + table + MAIN)
    rows = ([*(numbers + [0] * 8)[:8], names.index(name)] for name, numbers in calls)
    (folder / "calls").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return list(map(int, run_on_board(folder, folder / "fit.c").split()))
