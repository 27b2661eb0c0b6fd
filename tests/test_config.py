"""Configs and command lines, right and wrong."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from helpers import model_of, result_of, table, waves

DATA = "data: {builtin: digits}\n"
CELL = "space:\n  cells:\n    - {id: a, channels: 4, size: [8, 8], join: sum,\n"
SIDES = "       left: {from: in, chain: [conv]},\n       right: {from: %s, chain: [%s]}}\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (DATA + "search:\n  epohcs: 3\n", 3, ["'search.epohcs'", "nearest is 'search.epochs'"]),
        (DATA + "epochs: 3\n", 2, ["nearest is 'search.epochs'", "Allowed at the top: seed"]),
        (DATA + "search:\n  epochs: 0\n", 3, ["from 0.001 to 1000000", "'0'"]),
        (DATA + "search:\n  graphs: 2.5\n", 3, ["whole number"]),
        (DATA + "search:\n  plain: flase\n", 3, ["true", "false"]),
        (DATA + "search: {weights: {lr: -1}}\n", 2, ["search.weights.lr must be"]),
        (DATA + "search: {weights: {lr: nan}}\n", 2, ["search.weights.lr must be"]),
        (DATA + "search: 3\n", 2, ["must hold keys"]),
        (DATA + "space: {preset: block}\n", 2, ["blocks, classic"]),
        (DATA + "space:\n  ensembles:\n    conv:\n    - conv3\n    - conv4\n", 6, ["conv4", "odd"]),
        (DATA + "space: {ensembles: {pool: [max, max]}}\n", 2, ["twice"]),
        (DATA + "kernels: sse\n", 2, ["auto, avx512, avx2, portable"]),
        (DATA + "checkpoint: {every: soon}\n", 2, ["30s"]),
        (DATA + "seed: 1\nseed: 2\n", 3, ["twice; see line 2"]),
        (DATA + "search:\n  <<: 3\n", 3, ["'<<' takes a section"]),
        (DATA + "search:\n  <<:\n  - {graphs: 1}\n  - [epochs]\n", 3, ["'<<' takes a section"]),
        (DATA + "search:\n  <<: {graphs: 1}\n  <<: {epochs: 1}\n", 4, ["twice; see line 3"]),
        (DATA + "search:\n  '<<': {graphs: 1}\n", 3, ["unknown key 'search.<<'"]),
        (DATA + "search: &s\n  <<: *s\n", 3, ["no anchor &s"]),
        (DATA + "search: &s\n  plain: true\nretrain: {<<: *s}\n", 3, ["'retrain.plain'"]),
        (DATA + "search:\n\tepochs: 3\n", 3, ["not tabs"]),
        ("seed:\u00a01\n" + DATA, 2, ["line 1 has a no-break space"]),
        ("```yaml\n" + DATA + "```\n", 1, ["backquotes"]),
        (DATA + "seed: " + "[" * 500, 2, ["nested"]),
        (DATA + CELL + SIDES % ("b", "conv"), 6, ["'b'"]),
        (DATA + CELL + SIDES % ("in", "konv"), 6, ["konv"]),
        (DATA + CELL + SIDES % ("in", "norm"), 4, ["right", "conv"]),
    ],
)
def test_a_fault_is_named_with_its_line(nas, text, line, words):
    (nas.folder / "c.yaml").write_text(text)
    message = nas.refusal("search", "c.yaml")
    for word in [f"c.yaml:{line}:", *words]:
        assert word in message
    assert not (nas.folder / "runs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["serch", "config.yaml"], "search"),
        (["search"], "CONFIG"),
        (["search", "absent.yaml"], "absent.yaml: No such file"),
        (["search", "config.yaml", "--steps", "3"], "--steps"),
        (["search", "config.yaml", "--set", "seed"], "key=value"),
        (["search", "config.yaml", "--set", "search.epoch=3"], "search.epochs"),
        (["search", "config.yaml", "--set", "data.builtin=digits"], "only one"),
        (["search", "config.yaml", "--set", "space.ensembles.conv=conv3,conv5"], "[conv3,conv5]"),
        (["search", "config.yaml", "--set", "space.joins=sum,product"], "as [a, b]"),
        (["search", "config.yaml", "--set", "data.shape=2,24"], "write [2,24]"),
        (["search", "config.yaml", "--set", "data.train_labels=y"], "a file in data.train"),
        (["search", "config.yaml", "--set", "data.valid_labels=y"], "a file in data.valid"),
        (["search", "config.yaml", "--set", "data.test_labels=y"], "a file in data.test"),
        (["search", "config.yaml", "--threads", "0"], "threads"),
        (["search", "config.yaml", "--device", "cuda"], "cuda"),
        (["bench", "config.yaml", "--steps", "0"], "--steps"),
        (["resume", "."], "not a run folder"),
        (["export", "absent", "--format", "json"], "No such file"),
    ],
)
def test_bad_usage(nas, arguments, words):
    nas.config()
    assert words in nas.refusal(*arguments)


def test_help_and_version(nas):
    assert re.fullmatch(r"nas \d+\.\d+\.\d+\n", nas("--version").stdout)
    for command in ("search", "resume", "export", "bench"):
        assert command in nas("--help").stdout
        assert f"Example: nas {command}" in nas(command, "--help").stdout


@pytest.mark.parametrize("kernels", ["auto", "avx512", "avx2", "portable"])
def test_kernels_are_those_asked_for(nas, kernels):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"avx512": {"avx512f", "avx2", "fma"}, "avx2": {"avx2", "fma"}, "portable": set()}
    offered = [name for name, needed in needs.items() if needed <= flags]
    expected = offered[0] if kernels == "auto" else kernels
    config = nas.config(kernels=kernels, retrain={"graphs": 1, "epochs": 30})
    if expected not in offered:
        assert f"it has {', '.join(offered)}" in nas.refusal("search", config)
        return
    assert f"cpu ({expected})" in nas("search", config, "-o", "run").stderr
    assert result_of(nas.folder / "run")["best"]["test"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    "text",
    [
        "search: &s {epochs: 3, batch_size: 8}\nretrain: {<<: *s}",
        "search: &s {epochs: 3, graphs: 2, batch_size: 8}\nretrain: {epochs: 5, <<: *s, graphs: 1}",
        "search: {<<: [&a {epochs: 3}, &b {epochs: 4, graphs: 2}]}\nretrain: {<<: [*b, *a]}",
        "search: &s {<<: &a {epochs: 3, graphs: 2}, epochs: 4}\nretrain: {<<: [*s, *a]}",
        "search: &s {epochs: 1, weights: {lr: 1, clip: 2}}\nretrain: {<<: *s, weights: {lr: 0.2}}",
        "<<: {seed: 4, retrain: {epochs: 1}}\nseed: 5\nsearch: {<<: [], epochs: 3}",
    ],
)
def test_merge_keys_mean_what_they_do_in_pyyaml(nas, text):
    def resolved(config):
        (nas.folder / "c.yaml").write_text(config)
        run = nas.folder / "run"
        shutil.rmtree(run, ignore_errors=True)
        nas("search", "c.yaml", "-o", run)
        return yaml.safe_load((run / "config.yaml").read_text())

    text += "\ndata: {synthetic: {shape: [1, 8], cases: 30}}\nspace: {depth: 1}\n"
    assert resolved(text) == resolved(json.dumps(yaml.safe_load(text)))


def test_a_dotted_key_wins_over_a_merged_section(nas):
    (nas.folder / "c.yaml").write_text(
        "data: {synthetic: {shape: [1, 8], cases: 30}}\n"
        "search: &s {graphs: 1, epochs: 1, weights: {lr: 0.5, clip: 2}}\n"
        "retrain: {weights.lr: 0.25, <<: *s}\n"
    )
    nas("search", "c.yaml", "-o", "run")
    weights = yaml.safe_load((nas.folder / "run/config.yaml").read_text())["retrain"]["weights"]
    assert (weights["lr"], weights["clip"]) == (0.25, 2)


def test_set_equals_the_file(nas):
    edited = nas.search("a", seed=5, retrain={"epochs": 2, "graphs": 3, "weights": {"lr": 0.003}})
    settings = ["seed=5", "retrain={epochs: 2, graphs: 3}", "retrain.weights.lr=3e-3"]
    overridden = nas.search("b", *(f"--set={setting}" for setting in settings))
    assert (edited / "config.yaml").read_text() == (overridden / "config.yaml").read_text()
    assert model_of(edited) == model_of(overridden) != model_of(nas.search("c"))


def test_the_stored_config_repeats_the_run_from_anywhere(nas):
    inner = nas.folder / "it's: #here"
    inner.mkdir()
    (inner / "t.tsv").write_text(table(*waves(40)))
    nas("search", nas.config(inner / "c.yaml", data={"train": "t.tsv"}), "-o", "first")
    stored = yaml.safe_load((nas.folder / "first/config.yaml").read_text())
    assert stored["data"]["train"] == str(inner / "t.tsv")
    assert stored["device"] == stored["threads"] == "auto"
    nas("search", "first/config.yaml", "-o", "second")
    assert model_of(nas.folder / "first") == model_of(nas.folder / "second")
