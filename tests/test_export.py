"""The exports as C and for PyTorch, against `nas predict` and against what a budget counts."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT
from exports import (
    GUARD,
    WARNINGS,
    Compiled,
    import_file,
    networks_of,
    predictions,
    sections_on_arm,
    shell,
)
from helpers import cell, result_of, state_of, waves

TOLERANCE = 1e-5  # a tenth of what the docs promise
ACTIVATIONS = (
    "gelu hardsigmoid hardtanh lisht mish relu leakyrelu sigmoid softplus tanh asinh identity"
)
CONVS = ["conv1", "conv3", "conv5d2", "tconv3", "tconv3d2", "sep3", "sep3d2", "conv9d4"]
BRIEF = {"graphs": 1, "epochs": 2, "ensemble": 1}


def every_candidate(size, smaller):
    """Most read the input and add to a running sum, so that none is drowned by those after it."""
    cells = [cell("c0", 3, size, ["in", "conv3", "batch"], ["in", "tconv3", "batch", "skip"])]
    for i, activation in enumerate(ACTIVATIONS.split()):
        chain = [CONVS[i % len(CONVS)], ["batch", "instance"][i % 2], activation]
        cells.append(cell(f"c{i + 1}", 3, size, ["in", *chain], [f"c{i}"]))
    last = cells[-1]["id"]
    return [
        *cells,
        cell("pooled", 3, smaller, [last, "max", "batch"], [last, "mean", "tanh"], "product"),
        cell("twice", 3, smaller, ["pooled"], ["pooled", "skip"]),
    ]


def search(nas, shape=(2, 24), targets=0, **sections):
    """Gives new cases for the run that it makes."""
    x, y = waves(60, shape)
    if targets:
        y = 500 + np.outer(y, np.arange(1, targets + 1)) + x.reshape(60, -1)[:, :targets] / 9
    np.savez(nas.folder / "data.npz", x=x, y=y)
    data = {"train": "data.npz", "layout": "channels_first", "augment": "none"}
    nas.search(**{"data": data, "retrain": BRIEF} | sections)
    return waves(8, shape, seed=1)[0]


def search_cells(nas, shape, cells, head="mean", **options):
    space = {"cells": cells, "ensembles": {"head": [head]}}
    return search(nas, shape, space=space, search={"graphs": 1, "batch_size": 8}, **options)


def with_gaps(cases):
    cases = cases.copy()
    cases[0, ..., :2] = cases[1, ..., -2:] = cases[2, ..., 1:3] = np.nan
    cases[3, -1] = cases[4, 0, 0] = np.nan
    return cases


def check_exports(nas, cases, *options, model="run"):
    """Gives the compiled file and the module."""
    cases = np.concatenate([cases, with_gaps(cases)])
    expected = predictions(nas, model, cases)
    assert np.ptp(expected, axis=0).max() > 100 * TOLERANCE
    nas("export", "run", "-o", "model.c", *options)
    nas("export", "run", "-o", "model.py", *options)
    compiled, module = Compiled(nas.folder / "model.c"), import_file(nas.folder / "model.py")
    for outputs in compiled.predict(cases), module.load().predict(cases).numpy():
        np.testing.assert_allclose(outputs, expected, rtol=3e-7, atol=TOLERANCE)
    assert compiled.self_test() == 0
    return compiled, module


def check_cost(nas, compiled, cost, uses_all=True):
    assert 4 * sum(compiled.sizes) == cost["ram"]
    if uses_all:  # of the workspace, to its end. A few codes may leave the last word a NaN
        assert not np.isnan(compiled.buffers[2][-GUARD - 1])
    sections = sections_on_arm(nas.folder / "model.c")
    assert sum(sections[name] for name in sections if "rodata" in name) == cost["flash"]
    assert sections[".data"] == sections[".bss"] == 0


@pytest.mark.parametrize(
    ("size", "smaller", "head"),
    [([23], [7], "bins3"), ([9, 11], [4, 3], "bins2"), ([5, 7, 8], [2, 3, 3], "bins2")],
)
def test_every_candidate_in_every_rank(nas, size, smaller, head):
    cases = search_cells(nas, (2, *size), every_candidate(size, smaller), head)
    compiled, _ = check_exports(nas, cases)
    check_cost(nas, compiled, result_of(nas.folder / "run")["best"])
    imports = shell("arm-none-eabi-nm", "-uj", nas.folder / "model.o").decode().split()
    assert set(imports) <= {"sqrtf", "memmove", "memset"}


@pytest.mark.parametrize("head", ["mean", "max"])
def test_heads(nas, head):
    cells = [cell("c1", 4, [5, 6], ["in", "conv3", "relu"], ["in", "conv1"])]
    check_exports(nas, search_cells(nas, (2, 5, 6), cells, head))


def test_fixed_filters_as_the_head_of_a_trained_network(nas):
    cells = [cell("c1", 2, [24], ["in", "conv3", "relu"], ["in"])]
    check_exports(nas, search_cells(nas, (2, 24), cells, "ridge"))


def test_slopes(nas):
    cells = [
        cell("a", 4, [24], ["in", "diff5", "batch", "relu"], ["in", "conv1"]),
        cell("b", 3, [24], ["a", "diff3d2"], ["in", "diff1"]),
    ]
    compiled, _ = check_exports(nas, search_cells(nas, (2, 24), cells, "bins3"))
    check_cost(nas, compiled, result_of(nas.folder / "run")["best"])


@pytest.mark.parametrize("channels", [4, 3])  # of an odd number, two directions yield one too many
def test_recurrent_candidates(nas, channels):
    cells = [cell("c0", channels, [9], ["in", "conv1"], ["in", "conv3"])]
    for i, name in enumerate(["rnn", "gru", "lstm", "bigru", "bilstm"]):
        cells.append(cell(f"c{i + 1}", channels, [9], [f"c{i}", name, "batch"], [f"c{i}"]))
    cases = search_cells(nas, (2, 9), cells, "last" if channels == 4 else "bins9")
    check_cost(nas, check_exports(nas, cases)[0], result_of(nas.folder / "run")["best"])


@pytest.mark.parametrize("language", ["torch", "c"])
def test_a_graph_that_branches_and_broadcasts(request, tmp_path, language):
    """tests/branching.c builds the graph by hand, and gives the engine's outputs for it."""
    program = Path(request.config.getoption("--probe")).with_name("branching")
    shell(program, language, cwd=tmp_path)
    with np.load(tmp_path / "cases.npz") as arrays:
        cases, expected = arrays["x"], arrays["y"]
    assert np.ptp(expected, axis=0).min() > 100 * TOLERANCE
    if language == "c":
        outputs = Compiled(tmp_path / "model.c").predict(cases)
    else:
        model = import_file(tmp_path / "model.py").load()
        outputs = model.predict(cases).numpy()
        trainable = dict(model.named_parameters())
        assert {"gate_0.0.weight", "gate_1.1.weight", "blend_weight"} <= trainable.keys()
    np.testing.assert_allclose(outputs, expected, rtol=1e-6, atol=TOLERANCE)


def test_the_keys_of_the_state_dict(nas):
    """Users keep weights that they have trained further, so these names must never change."""
    cells = [
        cell("c1", 3, [24], ["in", "sep3", "batch"], ["in", "conv1"]),
        cell("my-id", 3, [24], ["c1", "relu", "gru"], ["c1", "skip"]),
    ]
    search_cells(nas, (2, 24), cells, targets=2)
    nas("export", "run", "-o", "model.py")
    with np.load(nas.folder / "model.npz") as arrays:
        shapes = {key: arrays[key].shape for key in arrays}
    norm = ["weight", "bias", "running_mean", "running_var"]
    assert shapes == {
        **{f"input_{name}": (2, 1) for name in ("mean", "factor")},
        **{f"output_{name}": (2,) for name in ("mean", "deviation")},
        "c1_left.0.weight": (2, 1, 3),
        "c1_left.1.weight": (3, 2, 1),
        "c1_left.1.bias": (3,),
        **{f"c1_left.2.{name}": (3,) for name in norm},
        "c1_right.weight": (3, 2, 1),
        "c1_right.bias": (3,),
        **{f"cell2_my_id_left.1.layer.weight_{name}_l0": (9, 3) for name in ("ih", "hh")},
        **{f"cell2_my_id_left.1.layer.bias_{name}_l0": (9,) for name in ("ih", "hh")},
        "head.2.weight": (2, 3),
        "head.2.bias": (2,),
    }
    model = import_file(nas.folder / "model.py").Model()
    assert isinstance(model.cell2_my_id_right, torch.nn.Identity)


def test_no_candidate_is_left_untested(nas):
    text = (ROOT / "tests/test_export.py").read_text()
    for kind in ("conv", "activation", "pool", "norm", "recurrent", "head"):
        message = nas.refusal("check", nas.config(space={"ensembles": {kind: ["?"]}}))
        allowed = re.search(r"allowed: ([^(\n]*)", message)[1].strip().split(", ")
        for name in allowed:
            assert re.search(rf'[" ]{re.match("[a-z]+", name)[0]}\d*[" ]', text), name


@pytest.mark.parametrize("targets", [0, 2])
def test_averaged_networks_and_each_of_them(nas, targets):
    retrain = {"graphs": 2, "epochs": 2, "ensemble": 3, "final_fit": True}
    cases = search(nas, targets=targets, retrain=retrain, budget={"ram": "3KiB", "flash": "30KiB"})
    best = result_of(nas.folder / "run")["best"]
    assert len(best["ensemble"]) == 3
    assert best["ram"] <= 3 * 1024
    assert best["flash"] <= 30 * 1024
    check_cost(nas, check_exports(nas, cases)[0], best)

    option = f"--graph={best['ensemble'][-1]}"
    nas("export", "run", "-o", "one.onnx", option)
    compiled, _ = check_exports(nas, cases, option, model="one.onnx")
    check_cost(nas, compiled, networks_of(nas, option)[0])


def test_averaged_networks_keep_their_own_damping(nas):
    """The validation targets vary less than those in training, so that each network overshoots."""
    x, y = waves(60, (2, 24))
    y = np.outer(y - 1, [1.5, -2.5])
    np.savez(
        nas.folder / "d.npz", x_train=x[:45], y_train=y[:45], x_valid=x[45:], y_valid=y[45:] / 3
    )
    data = {"train": "d.npz", "layout": "channels_first", "augment": "none"}
    retrain = {"graphs": 1, "epochs": 15, "ensemble": 2, "final_fit": True}
    summary = nas("search", nas.config(data=data, retrain=retrain), "-o", "run").stdout
    fits = (nas.folder / "run/checkpoints").glob("final-?.npz")
    first, second = (state_of(fit)["damping"] for fit in fits)
    assert abs(first - second) > 100 * TOLERANCE
    assert f"pulled {(first + second) / 2:.0%} towards" in summary
    check_exports(nas, x[:8])


def test_one_target_and_freely_wired_cells(nas):
    cases = search(nas, targets=1, space={"preset": "classic", "depth": 4}, seed=3)
    compiled, module = check_exports(nas, cases)
    assert module.TARGETS == ["1"]
    check_cost(nas, compiled, result_of(nas.folder / "run")["best"])


@pytest.mark.parametrize("checkpoint", ["search-1.npz", "retrain-0.npz", "final-"])
def test_unfinished_runs(nas, faults, checkpoint):
    cases = search(nas, checkpoint={"every": "0s"}, retrain=BRIEF | {"epochs": 4}, threads=1)
    shutil.rmtree(nas.folder / "run")
    nas.attempt("search", "config.yaml", "-o", "run", variables=faults("kill", 6, checkpoint))
    assert "has not finished" in nas("export", "run", "-o", "early.onnx").stderr
    check_exports(nas, cases, model="early.onnx")


def test_only_torch_needs_checkpoints_and_neither_needs_the_data(nas):
    cases = search(nas, retrain=BRIEF | {"final_fit": True})
    (nas.folder / "data.npz").unlink()
    check_exports(nas, cases)
    source = (nas.folder / "model.c").read_text()
    for pattern in ("final-*", "*"):  # without the first, the weights would be stale
        for path in (nas.folder / "run/checkpoints").glob(pattern):
            path.unlink()
        assert "need the run's checkpoints" in nas.refusal("export", "run", "-o", "late.py")
        assert not list(nas.folder.glob("late.*"))
        assert nas("export", "run", "--format", "c").stdout == source


def test_the_self_test_notices_one_wrong_weight(nas):
    search(nas)
    source = nas("export", "run", "--format=c").stdout
    for member in re.findall(r"\.(\w+_bias) = ", source)[-1], "c1_left_0_conv\\w+_weight":
        wrong, count = re.subn(rf"(\.{member} = {{\s+)", r"\g<1>0.3f + ", source)
        assert count == 1
        (nas.folder / "wrong.c").write_text(wrong)
        assert Compiled(nas.folder / "wrong.c").self_test() > 0


def test_the_module_is_short_and_learns(nas):
    search(nas, space={"depth": 5, "ensembles": {"norm": ["batch"]}})
    nas("export", "run", "-o", "model.py")
    assert len((nas.folder / "model.py").read_text().splitlines()) < 130
    module = import_file(nas.folder / "model.py")
    x, y = map(torch.from_numpy, waves(60, (2, 24), seed=2))
    torch.manual_seed(0)
    model = module.load().train()
    assert any(isinstance(layer, torch.nn.BatchNorm1d) for layer in model.modules())
    losses = []
    for _ in range(20):  # by hand, since importing torch.optim's parts takes seconds
        model.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), (y + 1) % 3)  # a new task
        loss.backward()
        for parameter in model.parameters():
            parameter.data -= 0.05 * parameter.grad
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 4


HOSTILE = [
    '"}; #error',
    "*/ ??/",
    "back\\",
    "two\nlines\t\x1b[2J",
    "%s%n",
    '""" + 1/0 + """',
    "größe \u202e🙂7",
    "model_lstm Lisht MODEL_X",
]
PRINT_NAMES = r"""
#define MODEL_DECLARATIONS_ONLY
#include "model.c"
#include <stdio.h>
int main(void) {
    const char *classes[MODEL_OUTPUT_SIZE] = MODEL_CLASS_NAMES;
    const char *channels[MODEL_INPUT_CHANNELS] = MODEL_CHANNEL_NAMES;
    for (int i = 0; i < MODEL_OUTPUT_SIZE; i++)
        printf("%s%c", classes[i], 0);
    return printf("%s%c%s", channels[0], 0, channels[1]) < 0;
}
"""


def test_names_stay_text(nas):
    channels = ['a */ "x"\\', "b ??) é"]
    rng = np.random.default_rng(0)
    with open(nas.folder / "log.csv", "w", newline="", encoding="utf-8") as file:
        rows = ([*rng.normal(size=2), name] for name in HOSTILE for _ in range(40))
        csv.writer(file).writerows([[*channels, "label"], *rows])
    ids = ["1-a", "1_a", "class", "x", "model_add", "MODEL_INPUT_SIZE", "c"]
    cells = [
        cell(name, 2, [4], [source, "conv3"], [source])
        for source, name in zip(["in", *ids], ids, strict=False)
    ]
    data = {"train": "log.csv", "window": 4, "augment": "none"}
    nas.search(data=data, space={"cells": cells}, search={"graphs": 1}, retrain=BRIEF)
    _, module = check_exports(nas, rng.normal(size=(5, 2, 4)).astype(np.float32))
    classes = json.loads((nas.folder / "run/best.json").read_text())["classes"]
    assert sorted(classes) == sorted(HOSTILE)
    assert (classes, channels) == (module.CLASSES, module.CHANNELS)
    (nas.folder / "names.c").write_text(PRINT_NAMES)
    shell("cc", "-std=c99", *WARNINGS, "names.c", "-o", "names", cwd=nas.folder)
    assert shell(nas.folder / "names").decode().split("\0") == classes + channels

    name = '*? """ \\\n\x1b.x'
    (nas.folder / "run").rename(nas.folder / name)
    for extension in (".c", ".py"):
        nas("export", name, "-o", name + extension)
        source = (nas.folder / (name + extension)).read_bytes()
        assert source == (nas.folder / f"model{extension}").read_bytes()
        assert re.fullmatch(rb"[ -~\n]*", source)
    import_file(nas.folder / f"{name}.py").load()


TWO_MODELS = r"""
#include "a.c"
#include "b.c"
#define ECG_2_DECLARATIONS_ONLY
#include "b.c"
static float input[WALK_INPUT_SIZE], output[ECG_2_OUTPUT_SIZE], work[WALK_WORKSPACE_BYTES / 4];
int main(void) {
    return walk_self_test(input, output, work) + Ecg_2_self_test(input, output, work);
}
"""


def test_prefixes_let_models_share_a_program(nas):
    search(nas)
    nas("export", "run", "-o", "a.c", "--prefix", "walk")
    nas("export", "run", "-o", "b.c", "--prefix", "Ecg_2")
    assert "model_" not in (nas.folder / "a.c").read_text().lower()
    (nas.folder / "main.c").write_text(TWO_MODELS)
    shell("cc", "-std=c99", *WARNINGS, "-O2", "main.c", "-o", "main", "-lm", cwd=nas.folder)
    shell(nas.folder / "main")
    for prefix in ("2a", "a-b", "_a", "é", "a" * 33):
        assert "--prefix needs" in nas.refusal("export", "run", "-o", "x.c", "--prefix", prefix)
    assert "only --format c" in nas.refusal("export", "run", "-o", "x.py", "--prefix", "a")


def test_the_weights_replace_only_earlier_weights(nas):
    search(nas)
    data = (nas.folder / "data.npz").read_bytes()
    assert "would replace data.npz" in nas.refusal("export", "run", "-o", "data.py")
    assert (nas.folder / "data.npz").read_bytes() == data
    assert "belongs to a run" in nas.refusal("export", "run", "-o", "run/checkpoints/final-9.py")
    for output in [], ["-o", "model.txt"], ["-o", ".py"]:
        assert "FILE.py" in nas.refusal("export", "run", "--format=torch", *output)
    for _ in range(2):
        nas("export", "run", "-o", "model.py")
    assert sorted(path.name for path in nas.folder.glob("*.py")) == ["model.py"]
