from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace as changed
from scipy import stats

from harness import verify
from harness.results.merge import merge_contents
from harness.results.statistics import student_t
from tests.support.command import FLICKERING, QUICK, harness, printed, signed_again
from tests.support.videos import write_model


@pytest.mark.parametrize("freedom", [1, 2, 3, 7, 30, 500, 100_000])
def test_student_t_agrees_with_scipy(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-6)


def test_compare_gives_the_paired_interval(result, tmp_path):
    harness("run", write_model(tmp_path / "other", [12, 25, 31, 48]), *QUICK, "-o", tmp_path / "second")
    found = printed("compare", result, tmp_path / "second")
    expected = stats.ttest_1samp([-2 / 255, -5 / 255, -1 / 255, -8 / 255], 0).confidence_interval()
    assert found["metrics"][FLICKERING]["interval"] == pytest.approx(list(expected))


def part(contents, chosen):
    return replace(
        contents,
        cases=[case for case in contents.cases if case.sample_id in chosen],
        rows=[row for row in contents.rows if row.sample_id in chosen],
        inputs={name: digest for name, digest in contents.inputs.items() if name[:2] in chosen},
    )


@given(st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_any_partition_merges_back(result, homes):
    whole = verify(result).contents
    parts = [
        {f"{case:02}" for case, home in enumerate(homes) if home == each} for each in dict.fromkeys(homes)
    ]
    merged = merge_contents([(str(chosen), part(whole, chosen)) for chosen in parts])
    assert (merged.rows, merged.cases, merged.inputs) == (whole.rows, whole.cases, whole.inputs)


@settings(max_examples=25)
@given(st.text(min_size=1), st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_any_name_and_scores_survive_signing(result, tmp_path_factory, name, scores):
    contents = verify(result).contents
    rows = [changed(row, raw=score, score=score) for row, score in zip(contents.rows, scores, strict=True)]
    model = changed(contents.model, name=name)
    again = verify(signed_again(result, tmp_path_factory.mktemp("signed") / "r", rows=rows, model=model))
    assert (again.rows, again.manifest.model.name) == (rows, name)
