"""Views of a signal: against NumPy, in every export, and in a search."""

import numpy as np
import onnx
import onnxruntime
import pytest
import yaml
from exports import Compiled, import_file, networks_of, predictions
from helpers import metrics_of, result_of
from test_export import check_cost, with_gaps

VIEWS = [
    "raw",
    "difference",
    "standardized",
    "compressed",
    "spectrum",
    "envelope",
    "spectrogram",
    "logmel",
    "magnitude",
    "trend",
    "intervals",
]
BRIEF = {"search": {"graphs": 1, "epochs": 1, "plain": False}, "space": {"depth": 1}}


def tones(count, shape=(2, 300), seed=0):
    """Faint tones of random phase in noise. The class is the pitch."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    steps = (0.9 + 0.3 * labels)[:, None, None] * np.arange(shape[1])
    values = np.sin(steps + rng.uniform(0, 7, (count, shape[0], 1)))
    return np.float32(5 + 3 * (values + rng.normal(size=values.shape))), labels


def search(nas, views, shape=(2, 300), output="run", **sections):
    x, y = tones(90, shape)
    np.savez(nas.folder / "data.npz", x=x, y=y)
    data = {"train": "data.npz", "layout": "channels_first", "augment": "none"}
    sections = BRIEF | {"data": data} | sections
    sections["space"] = sections["space"] | {"ensembles": {"features": views}}
    return nas.search(output, **sections)


def views_of(networks):
    return [
        n["cells"][0]["left"]["chain"][0] if n["cells"][0]["id"] == "view" else "raw"
        for n in networks
    ]


def check_every_form(nas, cases):
    with_nan = np.concatenate([cases, with_gaps(cases)])
    expected = predictions(nas, "run", with_nan)
    assert np.ptp(expected, axis=0).max() > 1e-2
    nas("export", "run", "-o", "model.c")
    nas("export", "run", "-o", "model.py")
    compiled, module = Compiled(nas.folder / "model.c"), import_file(nas.folder / "model.py")
    np.testing.assert_allclose(compiled.predict(with_nan), expected, atol=1e-4)
    np.testing.assert_allclose(module.load().predict(with_nan).numpy(), expected, atol=1e-4)
    assert compiled.self_test() == 0

    onnx.checker.check_model(nas.folder / "run/best.onnx", full_check=True)
    session = onnxruntime.InferenceSession(nas.folder / "run/best.onnx")
    outputs = session.run(None, {"input": cases})[0]
    np.testing.assert_allclose(outputs, expected[: len(cases)], atol=1e-4)
    check_cost(nas, compiled, result_of(nas.folder / "run")["best"])


def shape_for(view):
    """Two sensors of three axes, or a length that the intervals do not divide."""
    return {"magnitude": (6, 40), "intervals": (2, 301)}.get(view, (2, 300))


@pytest.mark.parametrize("view", VIEWS)
def test_every_export_computes_the_view(nas, view):
    search(nas, [view], shape_for(view))
    assert views_of(networks_of(nas)) == [view]
    check_every_form(nas, tones(8, shape_for(view), seed=1)[0])


def test_no_view_is_left_untested(nas):
    message = nas.refusal("check", nas.config(space={"ensembles": {"features": ["?"]}}))
    assert message.strip().endswith(", ".join(VIEWS))


def powers(x, size, hop, frames):
    starts = hop * np.arange(frames)[:, None]
    window = np.sin(np.pi * np.arange(size) / size) ** 2
    return abs(np.fft.rfft(x[..., starts + np.arange(size)] * window)) ** 2 / size


def triangles(size, bands, scale=lambda bins: bins):
    """[bins, bands], with corners at even distances on the scale, from bin 1 to the last."""
    pitches = scale(np.arange(size // 2 + 1.0))
    corners = np.linspace(pitches[1], pitches[-1], bands + 2)
    return np.array([np.interp(pitches, corners[b : b + 3], [0, 1, 0]) for b in range(bands)]).T


def slope(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1)])
    return (padded[..., 2:] - padded[..., :-2]) / 2


def by_frame(x, scale):
    bands = powers(x, 32, 16, 17) @ triangles(32, 8, scale)
    return np.log(1e-4 + bands.swapaxes(2, 3).reshape(len(x), 16, 17))


def averaged(x):
    return np.log(1e-4 + powers(x, 128, 28, 7).mean(2) @ triangles(128, 62))


def statistics(x, intervals):
    length = x.shape[2] // intervals
    parts = x[..., -intervals * length :].reshape(*x.shape[:2], intervals, length)
    slopes = np.polyfit(np.arange(length), parts.reshape(-1, length).T, 1)[0]
    rises = length * slopes.reshape(parts.shape[:3])
    return np.concatenate([parts.mean(3), rises, np.arcsinh(10 * parts.var(3))], 1)


# Of scaled cases. Without a rate, the mel scale is that of 16 kHz.
FORMULAS = {
    "difference": slope,
    "standardized": lambda x: (x - x.mean(2, keepdims=True)) / x.std(2, keepdims=True),
    "compressed": lambda x: np.arcsinh(10 * x),
    "spectrum": averaged,
    "envelope": lambda x: averaged(slope(x) ** 2),
    "spectrogram": lambda x: by_frame(x, lambda bins: bins),
    "logmel": lambda x: by_frame(x, lambda bins: 2595 * np.log10(1 + bins * 500 / 700)),
    "trend": lambda x: statistics(x, 1)[:, :4],
    "intervals": lambda x: statistics(x, 12),
}


def view_in_model(nas, view, x):
    """ONNX Runtime gives the view's own values, and the test above ties it to the other forms."""
    frozen = {"graphs": 1, "epochs": 1, "weights": {"lr": 0}}
    model = onnx.load(search(nas, [view], shape_for(view), retrain=frozen) / "best.onnx")
    tensors = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer}
    reads_view = ("view.left.1.batch", "c1.left")
    readers = [n for n in model.graph.node if any(i.startswith(reads_view) for i in n.input)]
    pools = [n for n in model.graph.node if "Pool" in n.op_type]
    name = (readers if readers[0].op_type == "BatchNormalization" else pools)[0].input[0]
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(name))
    actual = onnxruntime.InferenceSession(model.SerializeToString()).run([name], {"input": x})[0]
    return actual, tensors["input.mean"], tensors["input.factor"]


@pytest.mark.parametrize("view", FORMULAS)
def test_views_match_numpy(nas, view):
    x = tones(4, shape_for(view), seed=1)[0]
    actual, mean, factor = view_in_model(nas, view, x)
    np.testing.assert_allclose(actual, FORMULAS[view]((np.float64(x) - mean) * factor), atol=1e-3)


def test_the_magnitude_is_that_of_the_raw_axes(nas):
    x = tones(4, shape_for("magnitude"), seed=1)[0]
    actual, mean, factor = view_in_model(nas, "magnitude", x)
    usual = (mean**2 + factor**-2).reshape(2, 3, 1).sum(1)
    squares = (x**2).reshape(4, 2, 3, -1).sum(2)
    np.testing.assert_allclose(actual, np.arcsinh(squares / usual), atol=1e-5)


def test_the_general_operators_agree_with_the_fused_op(nas):
    search(nas, ["logmel"])
    cases = tones(4, seed=1)[0]
    expected = predictions(nas, "run", cases)
    nas("run", "run/best.onnx", "cases.npy", "-o", "outputs")
    outputs = np.load(nas.folder / "outputs/output_0.npy")
    np.testing.assert_allclose(outputs, expected, atol=1e-4)


def test_an_average_of_different_views(nas):
    views = ["logmel", "raw", "envelope"]
    sections = {"search": {"graphs": 3, "epochs": 1, "plain": False}}
    search(nas, views, **sections, retrain={"graphs": 3, "epochs": 3, "ensemble": 3})
    assert sorted(views_of(networks_of(nas))) == sorted(views)
    check_every_form(nas, tones(8, seed=1)[0])


def test_cells_may_mix_views_and_join_them(nas):
    def side(source, *chain):
        return {"from": source, "chain": list(chain)}

    none = {"chain": ["none"], "from": "in"}
    cells = [
        {"id": "a", "left": side("in", ["spectrogram", "logmel"], "batch"), "right": none},
        {"id": "b", "left": side("in", ["raw", "compressed", "difference"]), "right": none},
        {"id": "c", "channels": 4, "left": side("a", "conv3"), "right": side("b", "conv3", "max")},
    ]
    run = search(nas, ["raw"], space={"cells": cells})
    learned = next(line["probabilities"] for line in metrics_of(run) if "probabilities" in line)
    assert set(learned["a.left.0"]) == {"spectrogram", "logmel"}
    assert len(set(learned["b.left.0"].values())) == 3
    check_every_form(nas, tones(8, seed=1)[0])


def test_the_search_finds_the_view_that_shows_the_class(nas):
    """Two tones that are one bin of 256 apart look alike to every short filter."""
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    x = np.sin((2 + 0.05 * y)[:, None] * np.arange(700) + rng.uniform(0, 7, (120, 1)))
    np.savez(nas.folder / "pitch.npz", x=np.float32(x + 2 * rng.normal(size=x.shape)), y=y)
    run = nas.search(
        data={"train": "pitch.npz", "test": 0.25, "augment": "none"},
        space={"depth": 2, "ensembles": {"features": ["raw", "spectrum"], "head": ["bins16"]}},
        search={"graphs": 4, "epochs": 10, "plain": False},
        retrain={"graphs": 2, "epochs": 20, "ensemble": 1},
    )
    assert views_of(networks_of(nas)) == ["spectrum"]
    assert result_of(run)["best"]["test"]["accuracy"] > 0.9


@pytest.mark.parametrize("view", ["compressed", "logmel", "spectrum", "trend", "intervals"])
@pytest.mark.parametrize("preset", ["blocks", "sequence"])
def test_budgets_count_the_view(nas, view, preset):
    budget = {"params": 400, "macs": 30000, "ram": 9000 if view == "intervals" else 7000}
    run = search(nas, [view], space={"depth": 3, "preset": preset}, budget=budget)
    best = result_of(run)["best"]
    assert all(best[key] <= budget[key] for key in budget)
    assert views_of(networks_of(nas)) == [view]
    nas("export", "run", "-o", "model.c")
    compiled = Compiled(nas.folder / "model.c")
    assert compiled.self_test() == 0
    check_cost(nas, compiled, best)


def test_a_spectrogram_needs_no_copy_of_the_input(nas):
    run = search(nas, ["logmel"], shape=(1, 4000), budget={"ram": 6 * 4000})
    assert views_of(networks_of(nas)) == ["logmel"]
    assert result_of(run)["best"]["ram"] <= 6 * 4000


@pytest.mark.parametrize(("budget", "view"), [({"ram": 24000}, "logmel"), ({"params": 40}, "raw")])
def test_a_view_that_does_not_fit_makes_way(nas, budget, view):
    search(nas, ["envelope", "logmel", "raw"][view == "raw" :], shape=(1, 4000), budget=budget)
    assert views_of(networks_of(nas)) == [view]


def test_a_network_with_a_view_can_be_reused_on_other_data(nas):
    first = search(nas, ["logmel"], output="first")
    search(nas, ["raw"], shape=(1, 900), space={"networks": str(first)})
    assert networks_of(nas)[0]["cells"][0]["size"] == [30]


@pytest.mark.parametrize("view", ["logmel", "magnitude", "intervals"])
def test_views_on_a_card(nas, emulated_card, view):
    def first_loss(device):
        retrain = {"graphs": 1, "epochs": 1, "final_fit": False}
        shape = (1, 64) if view == "logmel" else (3, 19)
        run = search(nas, [view], shape, device, device=device, tf32=False, retrain=retrain)
        return metrics_of(run)[0]["train_loss"]

    assert first_loss("cuda") == pytest.approx(first_loss("cpu"), rel=1e-3)


@pytest.mark.parametrize(
    ("shape", "cell", "words"),
    [
        ([1, 8, 8], None, "space.ensembles.features: logmel needs a signal"),
        ([1, 12], None, "at least 16 samples, not 12"),
        ([2, 99], {"chain": ["conv3", "logmel"]}, "logmel must be its first step"),
        ([2, 99], {"chain": [["raw", "logmel"]]}, "cannot be mixed"),
        ([2, 99], {"channels": 7}, "a multiple of the number of the input's channels"),
        ([2, 99], {"channels": 60}, "at most 6 bands, not 30"),
        ([2, 99], {"size": [95]}, "at most 84 frames"),
        ([2, 99], {"chain": ["magnitude"]}, "three channels for each sensor, but there are 2"),
        ([3, 99], {"chain": ["magnitude"], "size": [9]}, "gives the shape [1, 99] here"),
        ([2, 99], {"chain": ["trend"], "channels": 6}, "trend gives 4 channels here, not 6"),
        ([2, 99], {"chain": ["intervals"], "size": [50]}, "at least 2 samples for each interval"),
    ],
)
def test_views_that_do_not_suit(nas, shape, cell, words):
    space = {"ensembles": {"features": ["logmel"]}}
    if cell:
        left = {"from": "in", "chain": cell.pop("chain", ["logmel"])}
        space["cells"] = [{"id": "a", "left": left, "right": {"chain": ["none"]}, **cell}]
    config = nas.config(data={"synthetic": {"shape": shape}}, space=space)
    assert words in nas.refusal("check", config)


@pytest.mark.parametrize(
    ("length", "spread", "preset", "views"),
    [
        (200, 1, "blocks", ["raw"]),
        (900, 1, "blocks", ["spectrogram", "raw", "spectrum", "envelope"]),
        (200, 100, "blocks", ["compressed", "raw"]),
        (900, 100, "classic", ["raw"]),
    ],
)
def test_the_default_views_follow_the_data(nas, length, spread, preset, views):
    x, y = tones(40, (1, length))
    np.savez(nas.folder / "data.npz", x=(x - 5) * np.geomspace(1, spread, 40)[:, None, None], y=y)
    sections = BRIEF | {"space": {"depth": 1, "preset": preset}}
    done = nas("search", nas.config(data={"train": "data.npz"}, **sections), "-o", "run")
    config = yaml.safe_load((nas.folder / "run/config.yaml").read_text())
    assert config["space"]["ensembles"]["features"] == views
    assert result_of(nas.folder / "run")["best"]["views"] == views[:1]
    for text in done.stdout, (nas.folder / "run/report.html").read_text():
        assert (f"{views[0]}, which the model computes" in text) == (views != ["raw"])


def test_vibration_trains_with_a_notch_and_is_never_warped(nas):
    """Every trial is flawless here, so their losses must not rule anything out."""
    x, y = tones(300, (1, 1000))
    np.savez(nas.folder / "data.npz", x=x, y=y)
    run = nas.search(
        data={"train": "data.npz", "valid": 0.4},
        space={"preset": "plain", "depth": 1, "ensembles": {"features": ["spectrum"]}},
        search={"graphs": 2},
        retrain={"graphs": 2, "epochs": 24, "ensemble": 2, "final_fit": False},
    )
    trials = {line["augment"]: line["valid_accuracy"] for line in metrics_of(run, "augment")}
    assert trials == dict.fromkeys(["none", "scale", "mask", "notch"], 1)
    assert result_of(run)["best"]["augment"] == ["scale", "mask", "notch"]


def test_a_wave_that_is_in_phase_in_all_cases_has_no_trend(nas):
    x = np.tile([-1, 1], 12) + np.random.default_rng(0).normal(size=(40, 1, 24)) / 10
    x[:, :, 12] = 3
    np.savez(nas.folder / "data.npz", x=np.float32(x), y=np.arange(40) % 2)
    run = nas.search(data={"train": "data.npz", "augment": "none"})
    config = yaml.safe_load((run / "config.yaml").read_text())
    assert config["space"]["ensembles"]["features"] == ["raw"]


@pytest.mark.parametrize(("wave", "views"), [(0, ["raw", "trend"]), (3, ["raw"])])
def test_lines_in_white_noise_are_offered_their_trend(nas, wave, views):
    rng = np.random.default_rng(0)
    steps, levels, slopes = np.linspace(-1, 1, 24), *rng.normal(size=(2, 200, 2, 1))
    x = 4 * levels + slopes * steps + wave * np.cos(6 * steps) + rng.normal(size=(200, 2, 24))
    np.savez(nas.folder / "data.npz", x=np.float32(x), y=slopes[:, 0, 0] * levels[:, 1, 0])
    run = nas.search(
        data={"train": "data.npz", "layout": "channels_first", "augment": "none"},
        search={"graphs": 2, "epochs": 1, "plain": False},
        retrain={"graphs": 2, "epochs": 20, "ensemble": 1},
    )
    config = yaml.safe_load((run / "config.yaml").read_text())
    assert config["space"]["ensembles"]["features"] == views
    assert result_of(run)["best"]["views"] == views[-1:]
    if "trend" in views:
        _, *cells = networks_of(nas)[0]["cells"]
        assert [cell["left"]["chain"][0] for cell in cells] == ["conv1", "conv1"]
