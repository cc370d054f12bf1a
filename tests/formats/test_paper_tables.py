"""`export` to LaTeX and Markdown."""

import shutil
import subprocess

import pytest

import harness as api
from tests.support.boards import flickering_protocol
from tests.support.command import harness

SCORES = {"base": [60, 71, 79, 90], "close": [20, 10, 40, 32], "ours": [10, 20, 30, 40]}
AWKWARD = [
    r"[a]_b & 100% #1 {x} $y$ ~^ \input{/etc/passwd}",
    '(*) "q" `t` a--b <c> |d|',
    "PixArt-\u03b1 \u03bb Ω Crème Łódź ą þ 模型 🎬 \u202e† e\u0301",
]


@pytest.fixture
def results(world):
    return [world.score(name, each) for name, each in SCORES.items()]


def table(results, *more, form="markdown"):
    return harness("export", *results, "--format", form, *more).stdout


def test_the_best_is_bold_and_a_tie_is_marked(results):
    assert table(results).splitlines()[:5] == [
        "| Model | VBench temporal flickering ↑ |",  # The totals have no value, and so no column.
        "|---|--:|",
        "| base | 0.7059 |",
        "| close | 0.9000† |",
        "| ours | **0.9020** |",
    ]


def test_digits_percent_intervals_and_names(results):
    assert "| Ours (7B) | **90.20** [82.14, 98.25] |" in table(
        results, "--percent", "--intervals", "--rename", "ours", "Ours (7B)"
    )
    rounded = table(results, "--digits", "2")
    assert "| close | **0.90** |" in rounded and "†" not in rounded
    assert "only to latex" in harness("export", *results, "--format", "csv", "--percent", code=2).stderr


def test_where_lower_is_better_the_lowest_is_bold(world, tmp_path):
    protocol = flickering_protocol(tmp_path / "low_v1", as_format=2, higher_is_better=False, title="Calm")
    text = table([world.score(name, each, "-p", protocol) for name, each in SCORES.items()])
    assert "Calm ↓" in text and "| base | **0.7059** |" in text and "†" not in text


def test_a_result_on_easier_cases_is_not_marked_best(results, world):
    text = table([*results, world.score("few", [1, 2])])
    assert "**" not in text and "No best is marked" in text


def test_an_incomplete_result_is_not_marked_best(results, world):
    world.videos("broken").mkdir()
    world.score("broken", [1, 2, 3, 4])
    (world.videos("broken") / "03.mp4").write_bytes(b"")
    text = table([*results, world.score("broken", [], "--overwrite", code=1)])
    assert "| broken (incomplete) | 0.9922 |" in text and "| ours | **0.9020** |" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("intervals", [False, True])
def test_latex_compiles_with_awkward_names_and_fits_the_page(world, tmp_path, intervals):
    names = [f"metric_{number}" for number in range(19)]
    protocol = flickering_protocol(
        tmp_path / "wide_v1", as_format=2, names=names, title="Background consistency"
    )
    results = [world.score(name, each, "-p", protocol) for name, each in SCORES.items()]
    text = api.export(
        results, "latex", percent=True, intervals=intervals, rename=dict(zip(SCORES, AWKWARD, strict=True))
    )
    assert text.count(rb"\textbf{90.20}") == 19 and rb"\toprule" in text and rb"\input" not in text
    (tmp_path / "awkward.tex").write_bytes(text)
    (tmp_path / "plain.tex").write_bytes(api.export(results, "latex", intervals=intervals))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\setbox0\hbox{\input{plain}}"
        r"\ifdim\wd0>\textwidth\errmessage{too wide}\fi"
        r"\begin{table}\input{awkward}\caption{Scores}\end{table}\end{document}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
