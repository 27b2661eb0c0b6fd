"""The Python package, as the build folder holds it."""

import html
import io
import json
import os
import pickle
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from conftest import ROOT
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

pytestmark = pytest.mark.filterwarnings("ignore:(the|a) :UserWarning")

BRIEF = {
    "space.depth": 2,
    "data.augment": "none",
    "search": {"graphs": 1, "epochs": 1, "plain": False},
    "retrain": {"epochs": 15},
}
WORDS = np.array(["slow", "10", "9"])  # NumPy and the program sort these differently


def waves(cases=60, channels=(), length=24, seed=0):
    """Gives noisy waves, and the index of each one's frequency."""
    random = np.random.default_rng(seed)
    kinds = np.arange(cases) % 3
    phases = random.uniform(0, 6, (cases, *channels, 1))
    rates = (0.3 + 0.7 * kinds).reshape(-1, *[1] * (phases.ndim - 1))
    x = np.sin(rates * np.arange(length) + phases)
    return (x + random.normal(0, 0.1, x.shape)).astype("f4"), kinds


@pytest.fixture
def package(build, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(build / "python")
    monkeypatch.setenv("PYTHONPATH", str(build / "python"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield __import__("nas_search")
    assert not list((tmp_path / "tmp").glob("nas-*"))


@pytest.fixture
def classifier(package):
    return package.NasClassifier(config=BRIEF)


@pytest.fixture
def regressor(package):
    return package.NasRegressor(config=BRIEF)


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def predictions_of(nas, run, x):
    np.save(nas.folder / "new.npy", x)
    return pd.read_csv(
        io.StringIO(nas("predict", run, "new.npy").stdout), dtype={"prediction": str}
    )


def test_probabilities_match_onnx_runtime(classifier):
    x, kinds = waves(channels=[2])
    new, truth = waves(channels=[2], seed=1)
    classifier.fit(x, WORDS[kinds]).export("model.onnx")
    assert classifier.score(new, WORDS[truth]) > 0.9
    assert classifier.classes_.tolist() == ["10", "9", "slow"]
    session = onnxruntime.InferenceSession("model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["9", "10", "slow"]
    expected = session.run(None, {"input": new})[0][:, [1, 0, 2]]
    np.testing.assert_allclose(classifier.predict_proba(new), expected, atol=1e-5)


@pytest.mark.parametrize(
    "labels", [[-1, 10, 2], [True, False, True], [3.0, 1.0, 2.0], ["1", "01", "1.0"], "é?\t"]
)
def test_labels_come_back_as_they_were(classifier, labels):
    x, kinds = waves()
    y = np.array(list(labels))[kinds]
    predicted = classifier.fit(x, y).predict(x)
    assert predicted.dtype == y.dtype
    assert np.mean(predicted == y) > 0.9


def test_gaps_and_lengths_are_treated_as_by_the_command(classifier, nas):
    x, kinds = waves(channels=[2])
    signals = [case[:, : 18 + n % 7] for n, case in enumerate(x)]
    classifier.set_params(run_dir="run").fit(signals, WORDS[kinds])
    new = waves(12, [2], length=30, seed=1)[0]
    new[0, 0, 3:6] = new[1, 1] = new[2, :, 10:] = np.nan
    table = predictions_of(nas, "run", new)
    probabilities = classifier.predict_proba(new)
    np.testing.assert_allclose(probabilities, table[["p_10", "p_9", "p_slow"]], rtol=1e-5)
    assert np.array_equal(classifier.predict_proba([new[2, :, :10], new[3]]), probabilities[2:4])
    nested = pd.DataFrame([[pd.Series(channel) for channel in case] for case in new])
    assert np.array_equal(classifier.predict_proba(nested), probabilities)


def test_the_second_axis_holds_the_channels(classifier):
    x, kinds = waves(channels=[12], length=8)
    classifier.fit(x, kinds).export("model.onnx")
    assert onnxruntime.InferenceSession("model.onnx").get_inputs()[0].shape[1:] == [12, 8]


def test_data_frames_and_groups(classifier):
    x, kinds = waves()
    frame = pd.DataFrame(x).add_prefix("t")
    people = pd.Series(np.arange(60) // 12).map("person {}".format)
    classifier.set_params(config__data__test=["person 4"], config__data__folds=1)
    classifier.fit(frame, pd.Series(WORDS[kinds], dtype="category"), groups=people)
    test = classifier.result_["best"]["test"]
    assert list(test["groups"]) == ["person 4"]
    assert classifier.score(frame[48:], WORDS[kinds][48:]) == pytest.approx(test["accuracy"])
    with pytest.raises(ValueError, match="same order"):
        classifier.predict(frame[frame.columns[::-1]])
    with pytest.raises(ValueError, match="index 59: the group is missing"):
        classifier.fit(frame, kinds, groups=[*people[:59], None])


def test_several_targets(regressor):
    x, kinds = waves()
    y = pd.DataFrame({"rate": 100 + 5 * kinds, "is_slow": kinds == 0})
    assert regressor.fit(x, y).predict(x).shape == (60, 2)
    assert regressor.score(x, y) > 0.8
    assert regressor.fit(x, kinds).predict(x).shape == (60,)


def test_a_grid_over_a_pipeline(classifier):
    x, kinds = waves()
    grid = {"nasclassifier__config__retrain__epochs": np.array([0.01, 15])}
    search = GridSearchCV(make_pipeline(StandardScaler(), classifier), grid, cv=2).fit(x, kinds)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.9
    assert classifier.config == BRIEF


def test_the_budget_and_the_seed_reach_the_program(classifier):
    x, kinds = waves()
    classifier.set_params(budget__params=300, random_state=5).fit(x, kinds)
    assert classifier.result_["best"]["params"] <= classifier.result_["best"]["budget"]["params"]
    assert classifier.result_["best"]["budget"]["params"] == 300
    again, other = clone(classifier), clone(classifier).set_params(random_state=6)
    assert np.array_equal(again.fit(x, kinds).predict_proba(x), classifier.predict_proba(x))
    assert not np.array_equal(other.fit(x, kinds).predict_proba(x), classifier.predict_proba(x))


def test_a_pickle_needs_no_folder(classifier, nas, tmp_path):
    x, kinds = waves()
    classifier.set_params(run_dir="run").fit(x, WORDS[kinds])
    nas("export", "run", "-o", "expected.c", "--prefix", "waves")
    (tmp_path / "pickle").write_bytes(pickle.dumps((classifier, x, classifier.predict_proba(x))))
    shutil.rmtree("run")
    python("""
import pickle
classifier, x, expected = pickle.load(open("pickle", "rb"))
assert abs(classifier.predict_proba(x) - expected).max() < 1e-6  # MKL rounds by its thread count
classifier.export("model.c", prefix="waves")
classifier.export("model.py")
""")
    assert (tmp_path / "model.c").read_text() == (tmp_path / "expected.c").read_text()
    assert (tmp_path / "model.npz").exists()


def test_a_kept_folder_is_never_overwritten(classifier, tmp_path):
    x, kinds = waves()
    classifier.set_params(run_dir="runs/a [1]")
    assert classifier.fit(x, kinds).run_dir_ == tmp_path / "runs/a [1]"
    assert classifier.fit(x, kinds).run_dir_ == tmp_path / "runs/a [1]-2"
    opened = classifier.from_run("runs/a [1]")
    assert np.array_equal(opened.predict(x), classifier.predict(x))


def test_opening_a_run_on_a_table(package, nas):
    x, kinds = waves()
    frame = pd.DataFrame(x, columns=[f"band_{letter}" for letter in "xwvutsrqponmlkjihgfedcba"])
    frame.assign(label=kinds).to_csv("table.csv", index=False)
    opened = package.NasClassifier.from_run(nas.search(data={"train": "table.csv"}))
    expected = predictions_of(nas, "run", x)
    np.testing.assert_allclose(opened.predict_proba(frame), expected.iloc[:, 1:], rtol=1e-5)
    assert opened.predict(frame).tolist() == expected.prediction.astype(int).tolist()
    with pytest.raises(ValueError, match="same order"):
        opened.predict(frame[sorted(frame.columns)])
    with pytest.raises(package.NasInputError, match="is a run for classification"):
        package.NasRegressor.from_run("run")
    (nas.folder / "run/best.onnx").write_bytes(b"damaged")
    with pytest.raises(package.NasInputError, match=r"best\.onnx"):
        package.NasClassifier.from_run("run")


def test_a_run_on_a_log_takes_its_windows(package, nas):
    x, kinds = waves(channels=[2])
    log = pd.DataFrame(x.transpose(0, 2, 1).reshape(-1, 2), columns=["ax", "ay"])
    log.assign(label=kinds.repeat(24)).to_csv("log.csv", index=False)
    opened = package.NasClassifier.from_run(nas.search(data={"train": "log.csv", "window": 24}))
    table = pd.read_csv(io.StringIO(nas("predict", "run", "log.csv").stdout))
    np.testing.assert_allclose(opened.predict_proba(x), table[["p_0", "p_1", "p_2"]], rtol=1e-5)
    with pytest.raises(package.NasInputError, match="shape of one case"):
        opened.predict(x[0])


def test_a_run_of_the_first_release_opens(package, nas):
    shutil.copytree(ROOT / "tests/stored/format-1/finished", "run")
    opened = package.NasClassifier.from_run("run")
    shape = onnxruntime.InferenceSession("run/best.onnx").get_inputs()[0].shape[1:]
    x = np.random.default_rng(0).normal(0, 0.5, (5, *shape)).astype("f4")
    expected = predictions_of(nas, "run", x).iloc[:, 1:]
    np.testing.assert_allclose(opened.predict_proba(x), expected, rtol=1e-5)


def test_errors_have_the_programs_message(package, classifier, nas, tmp_path):
    x, kinds = waves(channels=[2])
    classifier.fit(x, kinds)
    with pytest.raises(package.NasInputError, match=r"^X: index 0: .*\[2, 20\], but .* \[2, 24\]"):
        classifier.predict(x[..., :20])
    with pytest.raises(package.NasInputError, match=r"^X: index 7: all its values are missing$"):
        classifier.predict(np.where(np.arange(60)[:, None, None] == 7, np.nan, x))
    with pytest.warns(package.NasWarning, match="X"):
        classifier.predict(x + 1000)
    with pytest.raises(package.NasInputError, match="ends in one of"):
        classifier.export("model.txt")

    with pytest.raises(package.NasInputError, match="the training data is X"):
        package.NasClassifier(config={"data": {"train": "other.csv"}}).fit(x, kinds)

    message = nas.refusal("search", nas.config(), "--set", "search.epoch=3")
    with pytest.raises(package.NasInputError) as caught:
        classifier.set_params(config__search__epoch=3, run_dir="run").fit(x, kinds)
    assert f"nas: {caught.value}\n" == message
    assert not (tmp_path / "run").exists()
    with pytest.raises(NotFittedError):
        classifier.predict(x)


def test_the_runs_warnings_are_raised(package, classifier):
    x, kinds = waves()
    with pytest.warns(package.NasWarning, match="not clearly better"):
        classifier.fit(np.random.default_rng(0).permutation(x), kinds)


def test_a_notebook_shows_the_report(classifier):
    assert "<iframe" not in classifier._repr_mimebundle_()["text/html"]
    x, kinds = waves()
    classifier.fit(x, np.array(["<script>", "b", '"c'])[kinds])
    for page in (classifier._repr_mimebundle_()["text/html"], classifier._repr_html_()):
        (frame,) = re.findall(r'<iframe sandbox [^>]*srcdoc="([^"]*)"></iframe>$', page)
        assert html.unescape(frame) == classifier.report_
    assert "&lt;script&gt;" in classifier.report_


def test_only_verbose_prints_to_a_pipe(classifier, capfd):
    classifier.fit(*waves())
    assert capfd.readouterr() == ("", "")
    classifier.set_params(verbose=True).fit(*waves())
    printed = capfd.readouterr().out
    assert "Cases: 48 to train" in printed
    assert "Validation: accuracy" in printed
    assert "best.onnx" not in printed


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["as a notebook", "as a terminal"])
@pytest.mark.parametrize("run_dir", [None, "run"])
def test_an_interrupt_during_the_progress_bar(package, tmp_path, send, run_dir):
    np.savez("waves.npz", *waves())
    config = BRIEF | {"retrain": {"epochs": 1e6}}
    code = f"""
import os, numpy, nas_search
classifier = nas_search.NasClassifier(config={config}, run_dir={run_dir!r})
try:
    classifier.fit(*numpy.load("waves.npz").values())
except KeyboardInterrupt:
    print("children:", open(f"/proc/self/task/{{os.getpid()}}/children").read().split())
"""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=theirs, stderr=theirs, start_new_session=True
    ) as process:
        os.close(theirs)
        shown = b""
        while not re.search(rb"\r\[ +\] +\d+% +retrain", shown):
            shown += os.read(ours, 4096)
        send(process.pid, signal.SIGINT)
        while b"children: [" not in shown or not shown.endswith(b"\n"):
            shown += os.read(ours, 4096)
    os.close(ours)
    assert b"children: []" in shown
    assert (b"To continue: nas resume" in shown) == bool(run_dir)
    if run_dir:
        assert (tmp_path / "run/checkpoints/retrain-1.npz").exists()


def test_a_stopped_run_is_finished_on_request(package, nas, faults):
    nas.attempt("search", nas.config(), "-o", "run", variables=faults("kill", 1, "retrain-"))
    with pytest.raises(package.NasInputError, match="resume=True"):
        package.NasClassifier.from_run("run")
    opened = package.NasClassifier.from_run("run", resume=True)
    assert opened.result_["status"] == "finished"
    assert opened.predict(waves(channels=[2])[0]).shape == (60,)


def test_a_forked_process_predicts_on_threads(classifier, tmp_path):
    x, kinds = waves()
    (tmp_path / "pickle").write_bytes(pickle.dumps((classifier.fit(x, kinds), x)))
    python("""
import multiprocessing, pickle
classifier, x = pickle.load(open("pickle", "rb"))
expected = classifier.set_params(threads=2).predict(x)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert (pool.apply_async(classifier.predict, [x]).get(60) == expected).all()
""")


def test_the_command_does_not_load_scikit_learn(package, nas):
    command = [sys.executable, "-X", "importtime", "-m", "nas_search", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == nas("--version").stdout
    assert "nas_search.installed" in done.stderr
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("name", ["NasClassifier", "NasRegressor"])
def test_scikit_learns_checks(package, thorough, name):
    if not thorough:
        pytest.skip("skipped: about 100 searches; use --thorough")
    results = check_estimator(getattr(package, name)(config=BRIEF), on_fail=None)
    unpassed = {row["check_name"]: row["exception"] for row in results if row["status"] != "passed"}
    unpassed.pop("check_array_api_input", None)  # skipped unless SCIPY_ARRAY_API is set
    assert unpassed == {}
    assert len(results) > 40
