"""The ratings here are synthetic: random numbers that stand for no person's judgement."""

import itertools

import numpy as np
import pytest
from scipy import stats

from harness.study.alignment import measure_alignment
from harness.study.ratings import Ratings, read_ratings
from tests.support.command import FLICKERING, QUICK, harness, printed
from tests.support.videos import write_model


@pytest.fixture(scope="module")
def study():
    chance = np.random.default_rng(3)
    videos = list(itertools.product("abcdef", map(str, range(200))))
    truth = chance.normal(size=(len(videos), 2))
    rated = (3 + truth + chance.normal(size=truth.shape)).round().clip(1, 5)
    values = {"first": truth[:, 0], "second": truth[:, 1].round(1), "noise": chance.normal(size=len(videos))}
    ratings = Ratings(
        ["x", "y"], {video: {"x": x, "y": y} for video, (x, y) in zip(videos, rated, strict=True)}, []
    )
    return (
        values,
        rated,
        measure_alignment(
            {name: dict(zip(videos, each, strict=True)) for name, each in values.items()}, ratings
        ),
    )


def test_correlations_agree_with_scipy(study):
    values, rated, found = study
    for name, scores in values.items():
        for column, dimension in enumerate("xy"):
            assert found.spearman[name][dimension].rho == pytest.approx(
                stats.spearmanr(scores, rated[:, column]).statistic, abs=1e-12
            )
        assert found.between_metrics[name]["second"].rho == pytest.approx(
            stats.spearmanr(scores, values["second"]).statistic, abs=1e-12
        )


def test_the_interval_agrees_with_scipys_bootstrap_over_prompts(study):
    values, rated, found = study
    scores, ratings = values["first"].reshape(6, 200), rated[:, 0].reshape(6, 200)

    def rho(drawn):
        return stats.spearmanr(scores[:, drawn].ravel(), ratings[:, drawn].ravel()).statistic

    expected = stats.bootstrap([np.arange(200)], rho, n_resamples=1000, method="percentile", rng=1)
    assert found.spearman["first"]["x"].interval == pytest.approx(
        tuple(expected.confidence_interval), abs=0.006
    )


def test_200_prompts_and_6_models_give_3000_pairs(study):
    values, rated, found = study
    for accuracy in found.accuracies:
        ours, theirs = (
            sum(values[name] for name in accuracy.metrics).reshape(6, 200),
            rated.sum(1).reshape(6, 200),
        )
        signs = np.array(
            [
                np.sign(ours[a] - ours[b]) * np.sign(theirs[a] - theirs[b])
                for a, b in itertools.combinations(range(6), 2)
            ]
        )
        assert accuracy.pairs == 3000
        assert accuracy.rating_ties + accuracy.metric_ties == (signs == 0).sum() > 0
        assert accuracy.accuracy == pytest.approx((signs > 0).sum() / (signs != 0).sum())
    assert max(found.leave_one_out, key=lambda each: each.accuracy).label == "without noise"
    assert [each.metrics for each in found.add_one] == [
        ["first"],
        ["first", "second"],
        ["first", "second", "noise"],
    ]


CLEAN = "model,sample_id,rater,calm\na,00,r,5\na,00,s,4\na,01,r,3.5\nb,00,r,2\nb,01,r,4\n"


@pytest.fixture
def align(tmp_path):
    for name, flickers in {"a": [10, 30], "b": [40, 35]}.items():
        harness("run", write_model(tmp_path / "videos" / name, flickers), *QUICK, "-o", tmp_path / name)

    def arguments(text):
        (tmp_path / "ratings.csv").write_text(text)
        return "align", tmp_path / "a", tmp_path / "b", "--ratings", tmp_path / "ratings.csv"

    return arguments


def test_the_command_writes_tables_and_plots(align, tmp_path):
    found = printed(*align(CLEAN), "-o", tmp_path / "out")
    assert found["spearman"][FLICKERING]["calm"]["rho"] == pytest.approx(0.8)
    assert found["pairwise"]["accuracy"] == 0.5
    assert "0.8000" in (tmp_path / "out" / "tables.md").read_text()
    assert [path.read_bytes()[1:4] for path in (tmp_path / "out").glob("*.png")] == [b"PNG"] * 3


def test_a_users_file_in_the_output_folder_stops_everything_from_being_written(align, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "tables.md").write_text("mine")
    assert "tables.md exists" in harness(*align(CLEAN), "-o", tmp_path / "out", code=2).output
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"tables.md": "mine"}


@pytest.mark.parametrize("cell", ["0,25", ",25", "2,5E-01", '"0,25"', "2.5E-01"])
def test_a_decimal_comma_in_a_semicolon_file_is_read(tmp_path, cell):
    (tmp_path / "ratings.csv").write_text(f"model;sample_id;calm\na;00;{cell}\n")
    assert read_ratings(tmp_path / "ratings.csv", {"a": ["00"]}).means == {("a", "00"): {"calm": 0.25}}


def test_a_spreadsheets_file_gives_the_same(align):
    saved = "\ufeffModel;Sample ID;Rater;Calm;Notes\r\na;0;r;5;fine\r\na;0;s;4;\r\n"
    saved += ";;;;\r\na;1;r;3,5;\r\nb;0;r;2;\r\nb;1;r;4;\r\n"
    assert printed(*align(saved)) == printed(*align(CLEAN))
    numbered = "row," + CLEAN.rstrip().replace("\n", "\n7,").replace("3.5", "3.5E+00")
    assert printed(*align(numbered), "--dimension", "Calm") == printed(*align(CLEAN))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,01,s,good", "not a number"),
        ("b,07,r,1", "no sample_id"),
        ("b,01,r,1", "same video"),
        ("B,01,s,1", "Write 'b'"),
    ],
)
def test_a_faulty_row_is_named(align, row, cause):
    message = harness(*align(CLEAN + row), code=2).output
    assert "line 7" in message and cause in message
