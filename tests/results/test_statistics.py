"""Intervals and ranks against an independent computation: weighted least squares with a sandwich variance."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed
from scipy import stats

from harness import compare, leaderboard, verify
from harness.attest.result import signed_files
from harness.files import write_tree
from harness.results.clusters import clusters_of
from harness.results.rows import CaseRecord
from tests.support.boards import flickering_protocol
from tests.support.command import FLICKERING, QUICK, harness, printed, write_lines
from tests.support.videos import flat, write_exact, write_model

CLUSTERS = np.array([0, 0, 0, 0, 1, 1, 2, 3, 3, 3, 4, 5, 5, 6])


def sandwich(values, weights, clusters, groups, contrast):
    """The contrast of the groups' weighted means, with its 95% interval."""
    design = np.eye(len(contrast))[groups]
    bread = np.linalg.inv(design.T @ (weights[:, None] * design))
    means = bread @ design.T @ (weights * values)
    moments = design * (weights * (values - design @ means))[:, None]
    sums = np.array([moments[clusters == each].sum(0) for each in np.unique(clusters)])
    count = len(sums)
    error = np.sqrt(count / (count - 1) * contrast @ bread @ sums.T @ sums @ bread @ contrast)
    return contrast @ means, stats.t.interval(0.95, count - 1, contrast @ means, error)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Results with two weighted metrics and a total, and their scores and weights as [metric, case]."""
    folder, chance = tmp_path_factory.mktemp("statistics"), np.random.default_rng(5)
    total = {"sum": {"a": {"low": 0.2, "high": 1, "weight": 1}, "b": {"low": 0, "high": 0.5, "weight": 3}}}
    protocol = flickering_protocol(folder / "two", names="ab", weight_by="frame_count", top={"totals": total})
    cases = [
        {"sample_id": f"{n:02}", "video": f"{n:02}.mp4", "prompt": f"p{each}"}
        for n, each in enumerate(CLUSTERS)
    ]
    videos = write_model(folder / "v", range(1, len(cases) + 1))
    harness(
        "run", videos, "-p", protocol, "--cases", write_lines(folder / "c.jsonl", cases), "-o", folder / "r"
    )
    real, difficulty, made = verify(folder / "r").contents, chance.uniform(0.3, 0.6, 7)[CLUSTERS], {}
    for number, level in enumerate([0, 0.01, 0.03, 0.05, 0.12]):
        scores = (
            difficulty + level + chance.normal(0, 0.02, (2, 7))[:, CLUSTERS] + chance.normal(0, 0.01, (2, 14))
        )
        weights = chance.integers(2, 40, (2, 14))
        weights[:, number * 2] = 0  # Each model has another case that is not applicable.
        rows = [
            changed(
                row, raw=float(score), score=float(score), details=row.details | {"frame_count": int(weight)}
            )
            if weight
            else changed(row, status="not_applicable", raw=None, score=None, reason="no object")
            for row, score, weight in zip(real.rows, scores.T.flat, weights.T.flat, strict=True)
        ]
        write_tree(folder / f"m{number}", signed_files(replace(real.renamed(f"m{number}"), rows=rows)))
        made[folder / f"m{number}"] = scores, weights
    return made


FIGURES = {"a": ([1, 0], 0), "b": ([0, 1], 0), "sum": ([0.25 / 0.8, 0.75 / 0.5], -0.25 * 0.2 / 0.8)}


def expected(contrast, *sides):
    scores, weights = (np.concatenate(each) for each in zip(*sides, strict=True))
    kept = (weights > 0).all(0)
    groups = np.repeat(np.arange(len(scores)), kept.sum())
    clusters = np.tile(CLUSTERS[kept], len(scores))
    return sandwich(scores[:, kept].ravel(), weights[:, kept].ravel(), clusters, groups, np.array(contrast))


def expected_difference(name, first, second):
    contrast = FIGURES[name][0]
    return expected([-each for each in contrast] + contrast, first, second)


@pytest.mark.parametrize("name", FIGURES)
def test_weighted_clustered_intervals(models, name):
    contrast, constant = FIGURES[name]
    for path, side in models.items():
        summary, (mean, interval) = verify(path).summary, expected(contrast, side)
        found = (summary.metrics | summary.totals)[name]
        assert (found.value if name == "sum" else found.mean) == pytest.approx(mean + constant)
        assert found.interval == pytest.approx(np.add(interval, constant))
        assert found.clusters == len(set(CLUSTERS[side[1][0] > 0]))


@pytest.mark.parametrize("name", FIGURES)
def test_paired_differences(models, name):
    for first, second in itertools.combinations(models, 2):
        comparison, (gap, interval) = (
            compare(first, second),
            expected_difference(name, models[first], models[second]),
        )
        found = (comparison.metrics | comparison.totals)[name]
        assert (found.difference, *found.interval) == pytest.approx((gap, *interval))


def test_ranks(models, tmp_path):
    rankings = leaderboard(models, tmp_path / "site").rankings
    assert [ranking.metric for ranking in rankings] == ["sum", "a", "b"]
    for ranking in rankings:
        for place in ranking.places:
            own = next(side for path, side in models.items() if path.name == place.model)
            gaps = [
                expected_difference(ranking.metric, own, other)[1]
                for other in models.values()
                if other is not own
            ]
            assert place.rank_range == (
                1 + sum(low > 0 for low, _ in gaps),
                5 - sum(high < 0 for _, high in gaps),
            )
        assert any(best < worst for best, worst in (place.rank_range for place in ranking.places))
        assert len({place.rank for place in ranking.places}) > 1


def test_one_cluster_gives_no_interval_and_no_verdict(tmp_path):
    cases = write_lines(
        tmp_path / "c.jsonl", [{"sample_id": n, "video": f"{n:02}.mp4", "prompt": "p"} for n in range(3)]
    )
    for name, flickers in (("a", [1, 2, 3]), ("b", [90, 91, 93])):
        summary = printed(
            "run",
            write_model(tmp_path / f"v{name}", flickers),
            *QUICK,
            "--cases",
            cases,
            "-o",
            tmp_path / name,
        )
        assert (summary["metrics"][FLICKERING]["interval"], summary["metrics"][FLICKERING]["clusters"]) == (
            None,
            1,
        )
    found = compare(tmp_path / "a", tmp_path / "b").metrics[FLICKERING]
    assert (found.interval, found.better) == (None, None)
    assert [
        place.rank_range
        for place in leaderboard([tmp_path / "a", tmp_path / "b"], tmp_path / "s").rankings[0].places
    ] == [(1, 2)] * 2


def test_vbench_samples_of_one_prompt_are_one_cluster(tmp_path):
    levels = {"a dog runs": 10, "alley": 40, "a cat, asleep": 90}
    for prompt, level in levels.items():
        for number in range(5):
            write_exact(tmp_path / "v" / f"{prompt}-{number}.mp4", flat(0, level + number))
    found = printed("run", tmp_path / "v", *QUICK, "-o", tmp_path / "r")["metrics"][FLICKERING]
    interval = stats.ttest_1samp(
        [1 - (level + 2) / 255 for level in levels.values()], 0
    ).confidence_interval()
    assert (found["clusters"], found["interval"]) == (3, pytest.approx([interval.low, min(interval.high, 1)]))
    other = flickering_protocol(tmp_path / "other", names=["not_of_vbench"])
    assert (
        printed("run", tmp_path / "v", "-p", other, "-o", tmp_path / "o")["metrics"]["not_of_vbench"][
            "clusters"
        ]
        == 15
    )


@pytest.mark.parametrize(
    ("names", "count"),
    [
        ([f"video-{n:03}" for n in range(1, 101)], 100),
        ([f"video-{n}" for n in range(100)], 100),
        ([f"my video-{n}" for n in range(100)], 100),
        ([f"clip-{n}" for n in range(1, 5)], 4),
        ([f"video-{n:02}" for n in range(5)], 5),
        ([f"a still stop sign-{n}" for n in range(25)], 1),
        (["a dog-1", "a dog-3", "a cat-2"], 2),
        (["scene/a dog-0", "colour/a dog-1"], 1),
        (["dog/sample-0", "dog/sample-1", "cat/sample-0", "cat/sample-1"], 2),
    ],
)
def test_a_plain_series_is_not_a_prompt(names, count):
    assert len(set(clusters_of([CaseRecord(name, name, {}) for name in names], True).values())) == count
