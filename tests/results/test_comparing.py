"""`compare` on two or more results."""

import pytest

import harness as api
from tests.support.command import FLICKERING, QUICK, harness, printed
from tests.support.videos import write_model

STEADY, CLOSE, FLICKERY = [10, 20, 30, 40], [20, 10, 40, 32], [60, 71, 79, 90]


@pytest.fixture
def three(world):
    return [
        world.score(name, each) for name, each in {"early": FLICKERY, "mid": CLOSE, "late": STEADY}.items()
    ]


def test_the_verdict_on_two(three):
    early, mid, late = three
    assert (
        "late is better than early on VBench temporal flickering." in harness("compare", early, late).stdout
    )
    assert api.compare(late, early).verdict == ["late is better than early on VBench temporal flickering."]
    assert api.compare(mid, late).verdict == [
        "mid and late cannot be told apart on VBench temporal flickering."
    ]


def test_a_series_is_compared_with_its_first_result(three):
    found = printed("compare", *three)
    standing = found["standings"][FLICKERING]
    assert standing["means"] == pytest.approx([1 - sum(each) / 4 / 255 for each in (FLICKERY, CLOSE, STEADY)])
    assert standing["leaders"] == [2, 1]
    assert found["verdict"] == [
        "mid and late lead on VBench temporal flickering, with no clear winner among them."
    ]
    assert [each["better"] for each in standing["against_first"]] == ["second", "second"]
    assert found["metrics"] == printed("compare", three[0], three[2])["metrics"]
    assert api.compare(three).models == ["early", "mid", "late"]


def test_only_the_cases_that_all_scored_count(three, world):
    short = world.score("short", STEADY[:3])
    standing = api.compare(three[0], three[2], short).standings[FLICKERING]
    assert standing.means[1] == standing.means[2] == pytest.approx(1 - 20 / 255)
    assert [(each.pairs, each.unpaired) for each in standing.against_first] == [(3, 1)] * 2


def test_one_case_tells_nothing(world):
    verdict = api.compare(world.score("a", [10]), world.score("b", [90])).verdict
    assert verdict == ["The cases are too few to tell the results apart on VBench temporal flickering."]


def test_frozen_videos_are_named_beside_the_verdict(three, world):
    output = harness("compare", three[0], world.score("still", [0, 0, 0, 60])).stdout
    assert "still: 3 of 4 videos (75%) are frozen" in output


def test_two_folders_called_samples_keep_two_names(tmp_path):
    for run, flickers in (("a", FLICKERY), ("b", STEADY)):
        videos = write_model(tmp_path / run / "samples", flickers)
        harness("run", videos, *QUICK, "-o", tmp_path / run / "result")
    results, names = [tmp_path / run / "result" for run in "ab"], ["samples (a/result)", "samples (b/result)"]
    assert api.compare(results).models == names
    for form in ("csv", "markdown"):
        assert all(name in api.export(results, form).decode() for name in names)
    renamed = printed("compare", *results, "--rename", names[0], "Base", "--rename", results[1], "Ours")
    assert renamed["models"] == ["Base", "Ours"]
    assert "it is no result's path" in harness("compare", *results, "--rename", "samples", "x", code=2).stderr
    assert "2 results would be" in harness("compare", *results, "--rename", *names, code=2).stderr


def test_the_page_replaces_only_a_comparison(three, tmp_path):
    for _ in range(2):
        harness("compare", *three, "-o", tmp_path / "page.html")
    assert "is not a comparison" in harness("compare", *three, "-o", three[0] / "report.html", code=2).stderr
    harness("verify", three[0])
    assert "at least two" in harness("compare", three[0], code=2).stderr
