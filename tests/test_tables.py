"""One table, saved in many ways, is one data set; what is ambiguous or wrong is refused."""

import gzip

import numpy as np
import pytest
from helpers import model_of, waves
from writers import spell, text

X, Y = waves(300, (10,))
Y = np.sort(Y) - 1
NAMES = [f"x{i}" for i in range(10)]
FIRST = [[y, *spell(x)] for x, y in zip(X, Y, strict=True)]
LAST = [[*row[1:], row[0]] for row in FIRST]
NAMED = [["label", *NAMES], *FIRST]


def relabel(form):
    return [[form % row[0], *row[1:]] for row in FIRST]


def indexed(rows, name, index=range(300)):
    return [[i, *row] for i, row in zip([*name, *index], rows, strict=True)]


SAVINGS = {
    "plain": text(FIRST),
    "tabs": text(FIRST, "\t"),
    "spaces": text((["", *row] for row in FIRST), "   "),
    "spaces after commas": text(NAMED, ", "),
    "bars": text(NAMED, "|"),
    "label last": text(LAST),
    "header": text(NAMED),
    "Class last": text([[*NAMES, "Class"], *LAST]),
    "TARGET in the middle": text([*r[1:4], r[0], *r[4:]] for r in [["TARGET", *NAMES], *FIRST]),
    "unknown names": text([[*NAMES, "вид"], *LAST]),
    "wavelengths": text([["label", *np.linspace(400.5, 700, 10)], *FIRST]),
    "wavelengths and an unknown name": text([[*range(900, 940, 4), "kind"], *LAST]),
    "wavenumbers that fall": text([["kind", *np.geomspace(4000, 10, 10).round(1)], *FIRST]),
    "Windows": "\ufeff" + text(NAMED, end="\r\n"),
    "old Mac": text(NAMED, end="\r"),
    "no last newline": text(FIRST).rstrip(),
    "semicolons": text(NAMED, ";"),
    "decimal commas": text(relabel("%.1f"), ";").replace(".", ","),
    "decimal commas and tabs": text(LAST, "\t").replace(".", ","),
    "quoted decimal commas": text([f'"{v}"'.replace(".", ",") for v in r] for r in NAMED),
    "quoted": text([f'"{v}"' for v in row] for row in NAMED),
    "name of two lines": text([["label", '"a,\n""b"""', *NAMES[1:]], *FIRST]),
    "title": "Waves, 2nd try; 100 Hz\n\n" + text(NAMED),
    "title without a header": "Waves of 2024\n" + text(FIRST),
    "padded title": text([["Waves", *[""] * 10], ["Rate", 100, *[""] * 9], [""] * 11, *NAMED]),
    "Excel's sep line": "sep=;\n" + text(NAMED, ";"),
    "units": text([NAMED[0], ["", *["mV"] * 10], *FIRST]),
    "savetxt": "# " + text(NAMED, " "),
    "empty rows": text(NAMED, end="\n\n,,,\n"),
    "trailing delimiters": text(LAST, end=",,\n"),
    "empty first column": text(["", *row] for row in NAMED),
    "pandas index": text(indexed(NAMED, [""])),
    "shuffled index": text(indexed(NAMED, [""], np.random.default_rng(0).permutation(300))),
    "index read and saved again": text(indexed(indexed(NAMED, ["Unnamed: 0"]), [""])),
    "index without a header": text(indexed(FIRST, [])),
    "pandas numbers": text([range(11), *LAST]),
    "pandas numbers and index": text(indexed([range(11), *FIRST], [""])),
    "labels as the index": text([["", *range(10)], *FIRST]),
    "ids": text(indexed(NAMED, ["ID"], (f"case {n}" for n in range(300)))),
    "remarks": text(
        [*row, note] for row, note in zip(NAMED, ["Note", "odd", *[""] * 299], strict=True)
    ),
    "dates as names": text([["kind", *(f"2024-01-{10 + i}" for i in range(10))], *FIRST]),
    "names without a header": text(indexed(LAST, [], (f"case{n}" for n in range(300)))),
    "letters": text([[*"pqrstuvwxy", "label"], *LAST]),
    "1.0": text(relabel("%.1f")),
    "1.0e+00": text(relabel("%.7e")),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_savings(load, tmp_path, saving):
    (tmp_path / "t").write_bytes(SAVINGS[saving].encode())
    loaded = load("t")
    np.testing.assert_array_equal(loaded.x, X[:, None])
    assert loaded.labels == [*map(str, Y)]


def test_the_model_is_the_same_bytes(nas):
    def model(saving, **keys):
        (nas.folder / "t").write_bytes(gzip.compress(SAVINGS[saving].encode()))
        return model_of(nas.search(f"{saving}{len(keys)}", data={"train": "t", **keys}))

    plain = model("plain")
    assert model("label last", label="last") == plain
    for saving in ["Class last", "decimal commas", "pandas index"]:
        assert model(saving) == plain


def test_each_decision_has_a_line(nas):
    saved = "Waves\n" + text(indexed([[*NAMES, "Class"], *LAST], [""]), ";").replace(".", ",")
    (nas.folder / "t").write_text(saved)
    assert nas("check", nas.config(data={"train": "t"})).stdout.splitlines()[:3] == [
        "Data:  table with semicolons and decimal commas, a header, label in column 'Class'; "
        "3 classes, each case [1, 10]",
        "       without an index",
        "       1 line above the data left out",
    ]


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("edge", [1, 200])
def test_the_label_among_whole_numbers(load, tmp_path, last, edge):
    """The first rows have one class, and so has each file."""
    pixels = np.random.default_rng(0).integers(200, size=(900, 12))
    pixels[:, [0, -1]] %= edge
    labels = np.arange(900) // 300
    for k in range(3):
        rows = np.c_[pixels, labels] if last else np.c_[labels, pixels]
        np.savetxt(tmp_path / f"{k}.csv", rows[labels == k], "%d", ",")
    loaded = load("*.csv")
    np.testing.assert_array_equal(loaded.x[:, 0], pixels)
    assert loaded.labels == [*map(str, labels)]


def test_words_in_any_script(load, tmp_path):
    names = ["Ходьба", "走る", "a, b", "none", "target"] * 4
    rows = ([*spell(x), f'"{name}"'] for x, name in zip(X, names, strict=False))
    (tmp_path / "t").write_text(text(rows))
    assert load("t").labels == names


def test_empty_fields_are_gaps_and_padding(load, tmp_path):
    (tmp_path / "t").write_text("a,1,,3,,\nb,NA,5,6,7,\na,1,2,?,4,5.5\nb,1,2,3,4,5\n")
    expected = [[1, 2, 3, 3, 3], [5, 5, 6, 7, 7], [1, 2, 3, 4, 5.5], [1, 2, 3, 4, 5]]
    np.testing.assert_array_equal(load("t").x[:, 0], expected)


GOOD = "1,.5,.1,.2\n2,.4,.3,.2\n" * 3


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (GOOD + "\n1,.5,.1\n", "line 8 has 3 fields, but other lines have 4"),
        (GOOD + "1,.5,.1,.2,.3\n", "line 7 has 5 fields"),
        ("1,.5\n" + GOOD, "line 1 has 2 fields"),
        ("1,abc,.1,.2\n" + GOOD, "line 1, column 2: 'abc' is not a number"),
        ("label,a,b,c\n" + GOOD + "2,.1,oops,.3\n", "line 8, column 'b': 'oops' is not a number"),
        (GOOD + "label,a,b,c\n", "line 7, column 2: 'a' is not a number"),
        ("label,a,b\n" + GOOD, "line 1 has 3 names, but the rows have 4"),
        (GOOD + "1,\u22122.5,3,.1\n", "write numbers in ASCII"),
        ("1,(.5),(.1),(.2)\n" + GOOD, "line 1, column 2: '(.5)' is not a number"),
        ("a;1.234,5;2.345,6\n" * 3, "column 2: '1.234,5' is not a number"),
        (GOOD + "1,1:,3,.1\n", "'1:' is not a number"),
        (GOOD + "1,-inf,3,.1\n", "line 7, column 2: '-inf' is infinite"),
        (GOOD + "1,1e39,3,.1\n", "too large for float32"),
        (GOOD + '1,".5,3,.1\n', "line 7: a quotation is not closed"),
        (GOOD + ",.5,3,.1\n", "line 7: the label is missing"),
        (GOOD + "1,,,\n", "line 7: all its values are missing"),
        (GOOD + "1,.5,\0,.1\n", "NUL"),
        (GOOD.replace("2,", "1,"), "needs two classes"),
        ("a,.5,.1\nb,.4,.3\n", "too few to set any aside"),
        (".5,.1,.2\n.4,.3,.2\n", "name the column in data.label"),
        ("1,5,2\n2,7,1\n" * 3, "first column or the last; set data.label"),
        ("class,a,b,target\n" + GOOD, "column 'class' or column 'target'; name it in data.label"),
        ("0,1,2,3\n" + "1,9,4,7\n0,3,8,8\n" * 3, "set data.header"),
        ("a,1,2,4,8,oops,32,64,128,256\n" + "b,1,2,3,5,8,13,21,34,55\n" * 3, "set data.header"),
        ("kind,5,10,15,20,25,30,35,40\n" + "a,1,9,4,7,0,3,8,8\n" * 3, "set data.header"),
        ("a\t1,234\t5\nb\t999\t2,500\n" * 3, "set data.decimal"),
        ("a;1,5;2,5\n" * 5 + "b;1.234,5;2\n", "none for thousands"),
        ("only words\nhere\n", "no line holds numbers"),
    ],
)
def test_bad_tables(nas, content, words):
    (nas.folder / "t.csv").write_text(content)
    assert words in nas.refusal("check", nas.config(data={"train": "t.csv"}))


def test_keys_settle_what_is_ambiguous(load, tmp_path):
    (tmp_path / "t").write_text("0,1,2,3\n" + "1,9,4,7\n0,3,8,8\n" * 3)
    assert load("t", header=True, label="last").labels == ["7", "8"] * 3
    assert load("t", header=False, label=1).labels == ["0", *"10" * 3]
    (tmp_path / "t").write_text("a\t1,234\t5\nb\t999\t2,500\n" * 3)
    np.testing.assert_array_equal(load("t", decimal="comma").x[1, 0], [999, 2.5])
    (tmp_path / "t").write_text("class,a,b,target\n" + GOOD)
    np.testing.assert_array_equal(load("t", label="class").x[0, 0], np.float32([0.5, 0.1]))


def test_wavelengths_above_new_cases_are_no_case(nas):
    (nas.folder / "t").write_text(text(FIRST[::5]))
    nas.search(data={"train": "t", "augment": "none"})
    cases = [spell(x) for x in X[:3]]
    (nas.folder / "bare").write_text(text(cases))
    (nas.folder / "headed").write_text(text([range(900, 940, 4), *cases]))
    assert nas("predict", "run", "headed").stdout == nas("predict", "run", "bare").stdout


@pytest.mark.parametrize(
    "rows",
    [
        [np.geomspace(1, 90, 10), *X[:5]],  # in uneven steps, and of the others' size
        [np.arange(10, 20) * scale for scale in (100, 1, 2, 3, 4, 5)],  # all rise
    ],
)
def test_a_first_case_that_rises_is_a_case(load, tmp_path, rows):
    (tmp_path / "t").write_text(text(["ab"[n % 2], *row] for n, row in enumerate(rows)))
    np.testing.assert_allclose(load("t").x[:, 0], rows, rtol=1e-6)


def test_a_test_file_may_be_saved_another_way_but_not_in_another_shape(nas, load):
    (nas.folder / "train").write_text(text(FIRST[::2]))
    (nas.folder / "test").write_text(text([[*NAMES, "class"], *LAST[1::2]], ";"))
    np.testing.assert_array_equal(load("train", test="test").test[:, 0], X[1::2])
    (nas.folder / "test").write_text(text(row[:-1] for row in FIRST))
    message = nas.refusal("check", nas.config(data={"train": "train", "test": "test"}))
    assert (
        "test: line 1: the case has the shape [1, 9], but the training cases have [1, 10]"
        in message
    )


def test_labels_that_differ_only_in_case_are_pointed_out(nas):
    (nas.folder / "t").write_text("walk,.1,.2\nWalk,.3,.4\n" * 5)
    assert "'Walk' and 'walk'" in nas("check", nas.config(data={"train": "t"})).stderr


def test_the_given_end_holds_for_new_cases(nas):
    """The other end looks more like the labels there, and has a label's name."""
    rows = [[n % 3, *spell(x), n // 2 % 3] for n, x in enumerate(X[:60])]
    for name, part in {"train": rows[:40], "test": [row for row in rows[40:] if row[0]]}.items():
        (nas.folder / name).write_text(text([["kind", *NAMES, "class"], *part]))
    config = nas.config(data={"train": "train", "test": "test", "label": "first"})
    assert nas("check", config).stdout.count("label in column 'kind'") == 2
