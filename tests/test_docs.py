"""The docs' links and patches, and the tutorial's commands, which run with a shorter search."""

import re
import shlex
import shutil
import sys

import pytest
from conftest import ROOT
from exports import needs_board, shell
from helpers import result_of

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SHORTER = (
    "--set search.graphs=2 --set search.epochs=1 --set retrain.epochs=3 --set data.augment=none"
)


def blocks_of(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


def test_the_tutorial(nas):
    needs_board()
    shutil.copy(ROOT / "examples/board/board.h", nas.folder)
    program = shlex.quote(nas.program)
    script = f'nas() {{ [[ $1 != search ]] || set -- "$@" {SHORTER}; {program} "$@"; }}\n'
    script += "".join(blocks_of("tutorial.md", "sh"))
    output = shell("bash", "-euo", "pipefail", "-c", script, cwd=nas.folder).decode()

    best = result_of(nas.folder / "runs/moves")["best"]
    assert best["test"]["accuracy"] > 0.6
    text, data, bss = map(int, re.search(r".*TOTALS", output)[0].split()[:3])
    assert data + bss - 4 == best["ram"] <= 8 * 1024
    assert best["flash"] <= 16 * 1024
    assert 0 < text - best["flash"] - best["code"] < 2 * 1024  # the entries beside model_predict

    # The board names the classes that `nas predict` did.
    names = re.findall(r"s: (.*), in", (nas.folder / "board.txt").read_text())
    rows = (nas.folder / "predictions.csv").read_text().split()[1:]
    assert names == [row.split(",")[0] for row in rows]

    nas("export", "runs/moves", "-o", "moves.py")
    (example,) = blocks_of("deploy.md", "python")
    assert shell(sys.executable, "-c", example, cwd=nas.folder).decode().strip() in names


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_each_patch_applies_and_touches_few_files(tmp_path):
    patches = blocks_of("extending.md", "diff")
    assert [patch.count("\n+++ ") for patch in patches] == [2, 2, 2, 5]
    for patch in patches:
        (tmp_path / "patch").write_text(patch)
        shell("git", "apply", "--check", tmp_path / "patch", cwd=ROOT)
