"""The static filter, and the quota of five static samples."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness import Scorer, compare, verify
from harness.metrics.vbench.static_flickering import StaticFlickering
from harness.protocol.shipped import load_protocol
from harness.results.quotas import FULL_REASON
from harness.runner.jobs import JobScorer
from harness.runner.workers import score_with_workers
from harness.sdk import NotApplicableError
from harness.sdk.testing import StandIn, measure
from tests.support.boards import ranks, reasons
from tests.support.command import harness, rows_of, signed_again, summary_of
from tests.support.vbench import FACADE, FLICKERING, STILL, put, quick_protocol, video_bytes, write_suite
from tests.support.videos import flat

GROUP = "temporal_flickering"


def verdict(*levels):
    """With 256 pixels a side, the threshold is 3 pixels. 16 frames allow 2 pairs beyond it, and 12 end to end."""
    settings = load_protocol("vbench_v1").metrics[FLICKERING].settings
    frames, networks = flat(*levels, size=(256, 256)), {"flow": StandIn(None)}
    try:
        return measure(
            StaticFlickering, frames, settings, fields={"static_filter": True}, networks=networks
        ).details
    except NotApplicableError as error:
        return error.details


@pytest.mark.parametrize(
    ("levels", "static", "borderline"),
    [
        ([0, 104] + [0] * 14, True, False),
        ([0, 104, 0, 104] + [50] * 12, False, False),
        ([0, 103, 0, 103] + [50] * 12, True, True),
        ([0] + [50] * 14 + [112], True, True),
        ([0] + [50] * 14 + [113], False, False),
        ([0] + [50] * 18 + [113], False, False),  # 2.5 allowed pairs round to 2.
        ([0] + [50] * 19 + [113], True, False),
    ],
)
def test_the_verdict(levels, static, borderline):
    details = verdict(*levels)
    assert (details["static"], details["borderline"]) == (static, borderline)


def test_it_stops_once_the_verdict_is_settled(flow_pairs):
    assert verdict(*range(0, 240, 15))["end_to_end_values"] == [125]
    assert len(flow_pairs) == 1
    still = verdict(*range(16))
    assert (len(still["flow_values"]), len(flow_pairs), still["differences"]) == (13, 16, [1] * 15)


def test_a_video_too_large_to_hold_gets_the_same_verdict(monkeypatch):
    monkeypatch.setattr("harness.metrics.vbench.static_flickering._MOST_HELD_BYTES", 0)
    assert [verdict(0, *[50] * 14, last)["static"] for last in (110, 113)] == [True, False]


def write_candidates(folder, count=12, moving=(1, 11)):
    write_suite(folder, groups=[GROUP], candidates=count)
    for number in moving:
        put(folder / GROUP / f"{STILL}-{number}.mp4", moves=True)
    return folder


def run(videos, protocol, output, *more, code=0):
    return harness("run", videos, "-p", protocol, "--metric", FLICKERING, "-o", output, *more, code=code)


def kept(result, prompt=STILL):
    rows = rows_of(result).items()
    return [int(name.rpartition("-")[2]) for name, row in rows if prompt in name and row["status"] == "ok"]


def test_the_first_five_static_samples_count_and_no_later_one_is_scored(quick, tmp_path, flow_pairs):
    videos = write_candidates(tmp_path / "videos")
    before = sorted(videos.rglob("*"))
    run(videos, quick, tmp_path / "r")
    assert (kept(tmp_path / "r"), kept(tmp_path / "r", FACADE)) == ([0, 10, 2, 3, 4], [0, 1, 10, 11, 2])
    flickers = [1, 11, 3, 4, 5, 1, 2, 11, 12, 3]
    assert summary_of(tmp_path / "r")["metrics"][FLICKERING]["mean"] == pytest.approx(
        1 - sum(flickers) / 2550
    )
    assert {int(pair[1].pixels[0, 0, 0]) for pair in flow_pairs} == {0, 200, *flickers}
    rows = rows_of(tmp_path / "r")
    assert rows[f"{GROUP}/{STILL}-1"]["details"]["flow_values"] == [100, 100]
    assert rows[f"{GROUP}/{STILL}-5"]["reason"] == FULL_REASON
    assert sorted(videos.rglob("*")) == before


def test_shards_and_cached_runs_give_the_same_rows(quick, tmp_path, flow_pairs):
    videos = write_candidates(tmp_path / "videos")
    for index in (1, 2):
        run(videos, quick, tmp_path / f"shard{index}", "--shard", f"{index}/2", "--no-cache")
    harness("merge", tmp_path / "shard1", tmp_path / "shard2", "-o", tmp_path / "merged")
    run(videos, quick, tmp_path / "whole")
    flow_pairs.clear()
    run(videos, quick, tmp_path / "cached")
    assert not flow_pairs
    assert (
        len({(tmp_path / name / "scores.jsonl").read_bytes() for name in ("merged", "whole", "cached")}) == 1
    )


def test_only_a_candidate_before_a_full_quota_can_be_missed(quick, tmp_path):
    videos = write_candidates(tmp_path / "videos")
    for number in (10, 9):
        (videos / GROUP / f"{STILL}-{number}.mp4").unlink()
    (videos / GROUP / f"{STILL}-2.mp4").write_bytes(b"broken")
    run(videos, quick, tmp_path / "r", code=1)
    statuses = [rows_of(tmp_path / "r")[f"{GROUP}/{STILL}-{number}"]["status"] for number in (10, 2, 9)]
    assert (statuses, kept(tmp_path / "r")) == (["missing", "error", "not_applicable"], [0, 3, 4, 5, 6])
    for number in (10, 2):
        put(videos / GROUP / f"{STILL}-{number}.mp4")
    run(videos, quick, tmp_path / "r")
    assert kept(tmp_path / "r") == [0, 10, 2, 3, 4]


def test_too_few_static_samples_are_reported(quick, tmp_path):
    done = run(write_candidates(tmp_path / "videos", 5, [1, 2]), quick, tmp_path / "r")
    assert f"has 8 of the 10 scores of its quota: {STILL!r} has 3" in done.stdout
    assert summary_of(tmp_path / "r")["quotas"] == {
        FLICKERING: {"wanted": 10, "kept": 8, "short": {STILL: 3}}
    }


def test_a_quota_of_clips_takes_part_of_a_video(tmp_path):
    def in_clips(document):
        document["metrics"][FLICKERING]["clips"] = {"seconds": 1, "codec": None, "skip_undefined": True}

    protocol, videos = (
        quick_protocol(tmp_path / "clips", edit=in_clips),
        write_candidates(tmp_path / "videos", 5, []),
    )
    clips = [(0, flicker, 0, flicker, 0) for flicker in (2, 200, 4, 9)]
    for number in range(2):
        (videos / GROUP / f"{STILL}-{number}.mp4").write_bytes(video_bytes(sum(clips, ()), 5))
    run(videos, protocol, tmp_path / "r")
    scores = [rows_of(tmp_path / "r")[f"{GROUP}/{STILL}-{number}"]["score"] for number in range(3)]
    assert scores == [pytest.approx(1 - 5 / 255), pytest.approx(1 - 3 / 255), None]


def test_a_result_cannot_choose_its_samples(quick, tmp_path):
    run(write_candidates(tmp_path / "videos"), quick, tmp_path / "r")
    rows = verify(tmp_path / "r").rows
    rows[0] = replace(rows[0], status="not_applicable", raw=None, score=None, reason=FULL_REASON)
    forged = signed_again(tmp_path / "r", tmp_path / "forged", rows=rows)
    assert "does not follow the quota" in harness("verify", forged, code=3).stderr


def test_a_spot_audit_scores_the_candidates_before_the_drawn_one(quick, tmp_path, monkeypatch):
    videos = write_candidates(tmp_path / "videos")
    run(videos / GROUP, quick, tmp_path / "r")
    monkeypatch.setattr("harness.api.reproducing.draw_sample", lambda *_: [f"{GROUP}/{STILL}-7"])
    harness("reproduce", tmp_path / "r", videos / GROUP, "--sample", 1, "-o", tmp_path / "audit")
    assert kept(tmp_path / "audit") == [0, 10, 2, 3, 4]


@pytest.mark.parametrize(("threshold", "code"), [(99.9, 0), (50, 1)])
def test_an_audit_excuses_only_a_borderline_verdict(threshold, code, tmp_path, monkeypatch):
    def edit(document):
        document["metrics"][FLICKERING]["settings"] |= {"threshold_pixels": threshold, "threshold_side": 16}

    protocol, videos = (
        quick_protocol(tmp_path / "close", edit=edit),
        write_candidates(tmp_path / "videos", 6, [1]),
    )
    with monkeypatch.context() as patch:  # The submitter's machine sees no motion in the second sample.
        patch.setattr("harness.metrics.vbench.static_flickering.on_host", lambda values, _: values[0] * 0)
        run(videos, protocol, tmp_path / "r")
    harness("reproduce", tmp_path / "r", videos, "-o", tmp_path / "audit", code=code)
    assert (kept(tmp_path / "r"), kept(tmp_path / "audit")) == ([0, 1, 2, 3, 4], [0, 2, 3, 4, 5])


def test_a_board_pairs_other_samples_and_does_not_reward_an_unfilled_quota(tmp_path, world):
    protocol = quick_protocol(tmp_path / "quick")
    write_candidates(world.videos("five"), 5, [])
    write_candidates(world.videos("many"), 12, [0, 1, 10, 11, 2, 3, 4])
    for number in range(12):
        put(
            world.videos("many") / GROUP / f"{FACADE}-{number}.mp4",
            number + 1,
            moves=number not in range(5, 10),
        )
    write_candidates(world.videos("picky"), 5, [1, 2, 3, 4])
    results = [
        world.score(name, None, "-p", protocol, "--metric", FLICKERING) for name in ("five", "many", "picky")
    ]
    paired = compare(*results[:2]).metrics[FLICKERING]
    assert (paired.pairs, paired.difference) == (10, pytest.approx(-5 / 255))
    table = harness("export", *results[:2], "--format", "markdown").stdout
    assert "| five | **" in table and "No best is marked" not in table
    for _ in ("by majority", "by a definition"):
        board = world.board(*results)
        assert ranks(board) == {"five": 1, "many": 2}
        assert "is not applicable on 40% of its cases, and may be on 25%" in reasons(board)["picky"]
        world.definition.exists() or world.define(results[1])


class WorkerOnThread:
    """A worker of the pool that shares this process's pretended flow."""

    def __init__(self, setup):
        self._scorer = JobScorer(setup, "cpu")

    def start(self):
        pass

    def score(self, turn):
        return self._scorer.score(turn.job)

    def stop(self):
        pass


def test_a_pool_of_workers_starts_once_and_keeps_the_same_samples(quick, tmp_path, monkeypatch):
    videos, pools = write_candidates(tmp_path / "videos", moving=(1, 11, 3)), []

    def pool(commands, setup, rounds, environment):
        pools.append(sizes := [])
        counted = (sizes.append(len(jobs)) or jobs for jobs in rounds)
        return score_with_workers([WorkerOnThread(setup), WorkerOnThread(setup)], counted)

    monkeypatch.setattr("harness.runner.local.needs_workers", lambda devices: True)
    monkeypatch.setattr("harness.runner.local.score_with_processes", pool)
    run(videos, quick, tmp_path / "r", "--no-cache")
    assert (kept(tmp_path / "r"), kept(tmp_path / "r", FACADE)) == ([0, 10, 2, 4, 5], [0, 1, 10, 11, 2])
    assert pools == [[10, 2, 1]]


def test_a_scorer_filters_only_when_asked(quick):
    with Scorer(quick, [FLICKERING, "vbench_color"]) as scorer:
        plain, filtered = (
            scorer.score(np.array(flat(0, 200, 0)), 8, **each) for each in ({}, {"static_filter": True})
        )
    assert plain[FLICKERING].score == pytest.approx(1 - 200 / 255)
    assert (filtered[FLICKERING].status, plain["vbench_color"].status) == ("not_applicable",) * 2
