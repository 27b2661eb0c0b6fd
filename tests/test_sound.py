"""Sound files: their forms, rates, lengths and labels, and a search from a folder of them."""

import csv
import io
import json
import wave
from collections import Counter

import numpy as np
import pytest
import soundfile
from exports import Compiled, networks_of
from helpers import metrics_of, result_of

PITCHES = {"high": 900, "low": 300}


def tone(pitch, length=800, rate=8000):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(length) / rate)


def write(path, samples, rate=8000, subtype="PCM_16", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype, **options)
    return path


@pytest.fixture
def clips(tmp_path):
    """Ten clips of 800 samples for each class, written by Python's own module."""
    for name, pitch in PITCHES.items():
        (tmp_path / "clips" / name).mkdir(parents=True)
        for n in range(10):
            with wave.open(str(tmp_path / f"clips/{name}/{name}{n}.wav"), "w") as file:
                file.setparams((1, 2, 8000, 0, "NONE", ""))
                file.writeframes(np.int16(32768 * tone(pitch + n)).tobytes())
    return tmp_path / "clips"


def test_class_folders(load, clips):
    (clips / "README.md").write_text("Tones")
    (clips / "low/notes.txt").write_text("1 2 3")
    loaded = load(clips)
    assert Counter(loaded.labels) == {"high": 10, "low": 10}
    expected = [[tone(pitch + n)] for pitch in PITCHES.values() for n in range(10)]
    np.testing.assert_allclose(loaded.x, expected, atol=2**-15)
    assert "WAV, 8000 Hz" in loaded.notes


def test_the_shared_folder(load, shared):
    loaded = load(shared / "cases/files/wav-folder/data")
    assert (loaded.x.shape, Counter(loaded.labels)) == ((10, 1, 400), {"idle": 5, "wave": 5})


@pytest.mark.parametrize(
    ("name", "subtype", "options", "tolerance"),
    [
        ("a.wav", "PCM_U8", {}, 1e-2),
        ("a.WAV", "PCM_24", {}, 1e-6),
        ("a.wav", "PCM_32", {"format": "WAVEX"}, 1e-6),
        ("a.wav", "PCM_16", {"format": "RF64"}, 1e-4),
        ("a.wav", "FLOAT", {}, 1e-6),
        ("a.wav", "DOUBLE", {}, 1e-6),
        ("a.wav", "ULAW", {}, 2e-2),
        ("a.flac", "PCM_16", {}, 1e-4),
        ("a.flac", "PCM_24", {}, 1e-6),
    ],
)
def test_every_depth_has_the_same_scale(load, clips, name, subtype, options, tolerance):
    write(clips / "high" / name, tone(500), subtype=subtype, **options)
    np.testing.assert_allclose(load(clips).x[0, 0], tone(500), atol=tolerance)


def test_rates_become_the_commonest_or_the_given_one(load, clips):
    write(clips / "high/a.wav", tone(500, 4410, 44100) + tone(6000, 4410, 44100) / 2, 44100)
    loaded = load(clips)
    np.testing.assert_allclose(loaded.x[0, 0, 60:-60], tone(500)[60:-60], atol=1e-3)
    assert "1 file resampled" in loaded.notes
    loaded = load(clips, rate=4000)
    np.testing.assert_allclose(loaded.x[11, 0, 60:-60], tone(300, 400, 4000)[60:-60], atol=1e-3)


def test_channels_become_the_commonest(load, clips, tmp_path):
    both = np.stack([tone(500), tone(700)])
    write(clips / "high/a.wav", both.T)
    np.testing.assert_allclose(load(clips).x[0], [both.mean(0)], atol=1e-4)
    for n in range(6):
        write(tmp_path / f"stereo/{n % 2}/{n}.wav", both.T if n else tone(500))
    x = load(tmp_path / "stereo").x
    np.testing.assert_allclose(x[:2], [[tone(500)] * 2, both], atol=1e-4)


def test_clips_are_never_stretched(load, clips):
    write(clips / "high/a.wav", tone(500, 400) + 0.25)
    write(clips / "high/b.wav", np.concatenate([np.zeros(5000), tone(500, 400), np.zeros(900)]))
    for n in range(20):
        write(clips / f"low/more{n}.wav", tone(300))
    x = load(clips).x
    assert x.shape[1:] == (1, 800)
    np.testing.assert_allclose(x[0, 0], np.pad(tone(500, 400), 200) + 0.25, atol=1e-4)
    start = np.flatnonzero(x[1, 0])[0] - 1
    assert abs(start - 200) < 5
    np.testing.assert_allclose(x[1, 0, start : start + 400], tone(500, 400), atol=1e-4)


def test_the_length_follows_the_shape_or_the_ram(nas, clips):
    def account(*settings):
        return nas("check", clips, *(f"--set={setting}" for setting in settings)).stdout

    assert "each case [1, 1000]" in account("data.shape=[1, 1000]")
    assert "each case [1, 800]" in account("budget.ram=8000")
    assert "each case [1, 577]" in account("budget.ram=5000")
    assert (
        "budget.ram leaves room for only 0.072 s"
        in nas("check", clips, "--set=budget.ram=5000").stderr
    )


def test_test_clips_have_no_say_in_the_length(nas, clips):
    for name, pitch in PITCHES.items():
        write(clips / f"{name}/long.wav", tone(pitch, 5000))
    tests = f"--set=data.test=[{clips}/high/long.wav, {clips}/low/long.wav]"
    assert "each case [1, 800]" in nas("check", clips, "--set=data.group=file", tests).stdout


def test_windows_of_long_recordings(load, clips):
    loaded = load(clips, window=300, stride=250)
    assert loaded.x.shape == (60, 1, 300)
    np.testing.assert_allclose(loaded.x[1, 0], tone(900)[250:550], atol=1e-4)
    assert "each file is a group" in loaded.notes


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("filename,label\n", "{stem}.wav,{label}\n"),
        ("", "{stem} {label}\n"),
        (",label\n", "{stem}.wav,{label}\n"),
        ("sep=,\nMy words,,\n,,\nfile,who,label\n", "{stem}.wav,me,{label}\n"),
        ("# Recorded on Monday, at home\n", "{stem}.wav;{label}\n"),
        ("fold;Class;path\r\n", "1;{label};C:\\sounds\\{folder}\\{stem}.wav\r\n"),
    ],
)
def test_a_list_of_labels_by_file(load, clips, tmp_path, header, row):
    files = sorted(clips.rglob("*.wav"))
    labels = [f"k{n % 3}" for n in range(19)]
    rows = [
        row.format(stem=file.stem, folder=file.parent.name, label=label)
        for file, label in zip(files, labels, strict=False)
    ]
    rows.append(row.format(stem="absent", folder="low", label="k9"))
    (tmp_path / "list.csv").write_text(header + "".join(reversed(rows)))
    loaded = load(clips, train_labels=str(tmp_path / "list.csv"))
    assert loaded.labels == labels
    assert "1 of 20 files are left out" in "".join(loaded.warnings)


def test_files_that_are_named_by_numbers(load, tmp_path):
    for n in range(12):
        write(tmp_path / f"numbered/{n}.wav", np.full(50, n / 32))
    (tmp_path / "list.csv").write_text(
        "ID,Class\n" + "".join(f"{n},k{n // 6}\n" for n in range(12))
    )
    loaded = load(tmp_path / "numbered", train_labels=str(tmp_path / "list.csv"))
    assert loaded.labels == [f"k{n // 6}" for n in np.int32(32 * loaded.x[:, 0, 0])]


def test_a_row_labels_only_its_own_file(load, tmp_path):
    rows = ["test/a/6.wav,wrong"]
    for n in range(7):
        write(tmp_path / f"train/a/{n}.wav", tone(500))
        rows += [f"train/a/{n}.wav,k{n % 2}", f"b/{n}.wav,wrong"] * (n < 6)
    (tmp_path / "list.csv").write_text("\n".join(rows))
    loaded = load(tmp_path / "train", train_labels=str(tmp_path / "list.csv"))
    assert loaded.labels == ["k0", "k1"] * 3


@pytest.mark.parametrize("header", ["", "file,word,,\n"])
def test_a_list_whose_rows_end_in_separators(load, clips, tmp_path, header):
    files = sorted(clips.rglob("*.wav"))
    rows = [f"{file.name},{'ab'[n % 2]},,\n" for n, file in enumerate(files)]
    (tmp_path / "list.csv").write_text(header + "".join(rows))
    assert load(clips, train_labels=str(tmp_path / "list.csv")).labels == ["a", "b"] * 10


@pytest.mark.parametrize("window", range(16, 32))
def test_the_shortest_windows_have_a_spectrogram(nas, clips, window):
    assert f"[1, {window}]" in nas("check", clips, f"--set=data.window={window}").stdout


def test_a_list_with_groups(nas, load, clips):
    files = enumerate(sorted(clips.rglob("*.wav")))
    rows = [f'{file.stem}.mp3,f{n % 5},{file.parent.name},"a; b"\n' for n, file in files]
    (nas.folder / "list.csv").write_text("filename,fold,word,note\n" + "".join(rows))
    data = {"train_labels": str(nas.folder / "list.csv"), "label": "word", "group": "fold"}
    assert load(clips, **data).groups == [f"f{n % 5}" for n in range(20)]
    run = nas.search(data={"train": "clips", "test": ["f1"], **data})
    assert list(result_of(run)["best"]["test"]["groups"]) == ["f1"]
    assert len(json.loads(nas("eval", run, "clips", "--labels=list.csv").stdout)["groups"]) == 5
    assert json.loads(nas("eval", run, "clips").stdout)["cases"] == 20
    assert (
        json.loads(nas("eval", run, "clips/low/low1.wav", "--labels=list.csv").stdout)["cases"] == 1
    )
    settings = "--set=data.train_labels=list.csv", "--set=data.label=wrod"
    assert "one of filename, fold, word, note" in nas.refusal("check", clips, *settings)


@pytest.mark.parametrize("key", ["group", "time", "id", "channels"])
def test_keys_for_tables_are_refused(nas, clips, key):
    assert f"data.{key}" in nas.refusal("check", clips, f"--set=data.{key}=fold")


def test_a_file_at_another_scale_is_named(load, clips):
    write(clips / "low/z.wav", 20000 * tone(500), subtype="FLOAT")
    assert "z.wav reaches 10000" in "".join(load(clips).warnings)


def test_labels_in_the_order_of_the_files(load, clips, tmp_path):
    (tmp_path / "labels.txt").write_text("a\nb\n" * 10)
    assert load(clips, train_labels=str(tmp_path / "labels.txt")).labels == ["a", "b"] * 10


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("file,a,b\nlow1.wav,x,y\n", "name the column of their labels in data.label"),
        ("low1.wav,x\nlow1.wav,y\n", "line 2: low1.wav is listed twice"),
        ("low1.wav,x\nlow2.wav,\n", "line 2: low2.wav has no label"),
        ("same.wav,x\n", "several files are called same.wav"),
    ],
)
def test_lists_that_are_unclear(nas, clips, rows, words):
    for name in PITCHES:
        write(clips / name / "same.wav", tone(500))
    (nas.folder / "list.csv").write_text(rows)
    assert words in nas.refusal("check", clips, "--set=data.train_labels=list.csv")


def cut_short(name):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 20000)

    def make(folder):
        path = write(folder / name, noise)
        path.write_bytes(path.read_bytes()[:-3000])

    return make


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (cut_short("z.wav"), "z.wav: it is truncated"),
        (cut_short("z.flac"), "z.flac: it is truncated"),
        (lambda folder: write(folder / "z.wav", []), "z.wav: it is empty"),
        (lambda folder: write(folder / "z.wav", [0, np.inf], subtype="FLOAT"), "sample 2 is not"),
        (lambda folder: write(folder / "z.ogg", tone(500), subtype="VORBIS"), "z.ogg: it is Ogg"),
        (lambda folder: write(folder / "z.mp3", tone(500), subtype=None), "z.mp3: it is MP3"),
        (lambda folder: write(folder / "z.wav", tone(500), rate=10), "too far from 8000 Hz"),
    ],
)
def test_bad_files_are_named(nas, clips, make, words):
    make(clips / "low")
    assert words in nas.refusal("check", clips)


@pytest.mark.parametrize("form", [{"format": "RF64"}, {"endian": "BIG"}])
def test_other_forms_of_wav_are_read_only_whole(nas, load, clips, form):
    path = clips / "low/z.wav"
    soundfile.write(path, tone(500), 8000, **form)
    assert len(load(clips).labels) == 21
    path.write_bytes(path.read_bytes()[:-100])
    assert "z.wav: it is truncated" in nas.refusal("check", clips)


def test_a_file_that_was_written_to_a_pipe(load, clips):
    path = clips / "high/high0.wav"
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + b"\xff" * 4 + whole[8:40] + b"\xff" * 4 + whole[44:])
    np.testing.assert_allclose(load(clips).x[0, 0], tone(900), atol=1e-4)


def test_from_a_folder_to_predictions_and_c(nas, clips):
    run = nas.search(data={"train": "clips"}, retrain={"graphs": 1, "epochs": 60})
    assert networks_of(nas)[0]["cells"][0]["left"]["chain"] == ["logmel", "batch"]
    assert result_of(run)["best"]["valid"]["accuracy"] == 1

    write(nas.folder / "new/high/a.flac", np.stack([tone(905, 3000, 16000)] * 2).T, 16000)
    write(nas.folder / "new/low/b.wav", tone(305))
    assert json.loads(nas("eval", run, "new").stdout)["correct"] == 2
    (nas.folder / "new/low/c.wav").write_bytes((clips / "low/low0.wav").read_bytes()[:99])
    rows = list(csv.DictReader(io.StringIO(nas("predict", run, "new").stdout)))
    assert [row["prediction"] for row in rows] == ["high", "low", ""]

    nas("export", run, "-o", "model.c")
    assert "#define MODEL_SAMPLE_RATE 8000\n" in (nas.folder / "model.c").read_text()
    samples = soundfile.read(nas.folder / "new/low/b.wav")[0][None]
    outputs = Compiled(nas.folder / "model.c").predict(np.float32([samples]))
    assert outputs[0, 1] == pytest.approx(float(rows[1]["p_low"]), abs=1e-4)


@pytest.mark.parametrize("weights", ["none", "balanced"])
def test_balanced_classes_try_drift_and_blend(nas, clips, weights):
    run = nas.search(data={"train": str(clips), "class_weights": weights})
    tried = {line["augment"] for line in metrics_of(run, "augment")}
    for_rare = {"drift", "blend"} if weights == "balanced" else set()
    assert tried == {"none", "shift", "warp", "gain", "noise", "mask", "notch"} | for_rare
