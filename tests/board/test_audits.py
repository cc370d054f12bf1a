"""What an audit does, and does not do, to a board."""

import dataclasses
import errno
import json
import os
import shutil
import zipfile

import pytest
from msgspec.structs import replace

from harness import verify
from harness.attest.judging import judge
from harness.errors import OutOfResourcesError
from harness.inputs.decoder import Decoder
from harness.protocol.decision import settled
from tests.support.boards import assurances, flickering_protocol, inflated, ranks, reasons
from tests.support.command import harness, printed, rows_of, write_lines
from tests.support.videos import flat, panning, write_exact


@pytest.fixture
def honest(world):
    result = world.score("honest", [50, 60, 70, 80])
    world.define(result)
    return result


def ignored(board):
    return "; ".join(each["reason"] for each in board["ignored_audits"])


def test_only_an_audit_by_another_key_counts(world, honest):
    board = world.board(honest, world.audit(honest, world.videos("honest"), by="lab"))
    assert assurances(board) == {"honest": "self-reported"}
    assert "same key" in ignored(board)
    board = world.board(honest, world.audit(honest, world.videos("honest")))
    assert (assurances(board), ignored(board)) == ({"honest": "fully recomputed"}, "")


def test_a_sample_is_fresh_and_confirms_only_the_result_that_it_was_drawn_from(world, honest):
    audits = [world.audit(honest, world.videos("honest"), "--sample", 2) for _ in range(2)]
    first, second = (json.loads((each / "audit.json").read_text()) for each in audits)
    assert first["nonce"] != second["nonce"]
    assert assurances(world.board(honest, audits[0])) == {"honest": "spot-audited"}
    later = world.forge(
        honest, "later", lambda row: row if row.sample_id in first["sample_ids"] else inflated(row)
    )
    assert assurances(world.board(later, audits[0])) == {"honest": "self-reported"}


@pytest.mark.parametrize("swapped", [1, 4])
def test_an_audit_on_other_videos_is_listed_and_delists_nobody(world, honest, swapped):
    world.score("other", [1, 2, 3, 4])
    videos = shutil.copytree(world.videos("honest"), world.videos("mixed"))
    for path in sorted(world.videos("other").iterdir())[:swapped]:
        shutil.copy(path, videos)
    board = world.board(honest, world.audit(honest, videos, by="rival", code=1))
    assert assurances(board) == {"honest": "self-reported"}
    assert "other videos" in ignored(board)
    assert "other videos" in (world.folder / "site" / "index.html").read_text()


def test_one_swapped_video_does_not_save_the_other_rows(world, honest):
    forged = world.forge(honest, "forged", inflated)
    write_exact(world.videos("honest") / "00.mp4", flat(1, 2))
    assert (
        "did not reproduce"
        in reasons(world.board(forged, world.audit(forged, world.videos("honest"), code=1), code=1))["forged"]
    )


@pytest.mark.parametrize("gain", [0.05, 9e-7], ids=["beyond the tolerance", "bias"])
def test_a_failed_audit_follows_the_rows(world, honest, gain):
    forged = world.forge(honest, "forged", lambda row: inflated(row, gain))
    audit = world.audit(forged, world.videos("honest"), code=1)
    model = replace(verify(honest, trust=world.trust[1::2]).contents.model, name="fresh start")
    again = world.forge(forged, "again", lambda row: inflated(row, 1e-9), by="rival", model=model)
    board = world.board(again, honest, audit)
    assert reasons(board) == {"again": "it did not reproduce in an audit by organiser"}
    assert assurances(board) == {"honest": "fully recomputed"}


@pytest.mark.parametrize("detail", [{"width": 64}, {"fps": 16.0}, {"frame_count": 9}])
def test_an_audit_checks_what_the_bounds_rely_on(world, honest, detail):
    forged = world.forge(honest, "forged", lambda row: replace(row, details=row.details | detail))
    assert (
        next(iter(detail)) in (world.audit(forged, world.videos("honest"), code=1) / "audit.json").read_text()
    )


def test_an_audit_finds_repeats_that_the_rows_hide(world):
    for number in range(2):
        write_exact(
            world.videos("same") / f"{number}.mp4",
            flat(0, 9),
            muxer={"movflags": "faststart"} if number else {},
        )
    hidden = world.forge(
        world.score("same", []),
        "hidden",
        lambda row: replace(row, details=row.details | {"pixels_sha256": row.sample_id * 64}),
    )
    assert "pixels of 0" in (world.audit(hidden, world.videos("same"), code=1) / "audit.json").read_text()


def test_an_audit_rebuilds_the_cases_from_what_was_signed(world):
    protocol = flickering_protocol(world.folder / "suited", worldatlas_suites=["video_static"])
    cases = [
        {"sample_id": n, "video": f"{n:02}.mp4", "benchmark_family": "worldatlas", "suite": suite}
        for n, suite in enumerate(["video_static", "memory_loop"])
    ]
    result = world.score(
        "m", [10, 20], "-p", protocol, "--cases", write_lines(world.folder / "c.jsonl", cases)
    )
    assert rows_of(world.audit(result, world.videos("m"))) == rows_of(result)
    others = write_lines(world.folder / "d.jsonl", [case | {"suite": "video_static"} for case in cases])
    board = world.board(result, world.audit(result, world.videos("m"), "--cases", others, code=1))
    assert ranks(board) == {"m": 1}
    assert "other videos or cases" in ignored(board)


@pytest.mark.parametrize(
    "field", [{"suite": 3}, {"video_sha256": "0" * 64}, {"mask_count": -1}, {"prompt": "x"}]
)
def test_an_auditors_cases_file_cannot_fail_an_honest_entry(world, field):
    protocol = flickering_protocol(world.folder / "suited", worldatlas_suites=["video_static"])
    result = world.score(
        "m",
        [10],
        "-p",
        protocol,
        "--cases",
        write_lines(
            world.folder / "c.jsonl",
            [{"sample_id": "a", "video": "00.mp4"}, {"sample_id": "b", "video": "00.mp4"}],
        ),
    )
    cases = [
        {"sample_id": "a", "video": "00.mp4"} | field,
        {"sample_id": "b", "video": "another model's.mp4"},
    ]
    given = ("--cases", write_lines(world.folder / "d.jsonl", cases))
    audit = world.audit(result, world.videos("m"), *given, code=int("suite" in field))
    assert ranks(world.board(result, audit)) == {"m": 1}


def test_an_audit_finds_the_masks_that_lay_beside_the_videos(scenes, small, tmp_path):
    harness(
        "run",
        scenes,
        "--cases",
        scenes / "cases.jsonl",
        "-p",
        small("robust_mask_contrast_v1"),
        "-o",
        tmp_path / "r",
    )
    assert printed("reproduce", tmp_path / "r", scenes, "--sample", 1, "-o", tmp_path / "a")["reproduced"]


def test_a_machine_that_cannot_score_a_video_writes_no_audit(world, honest, monkeypatch):
    def exhausted(*_):
        raise OutOfResourcesError("the decoder ran out of memory")

    monkeypatch.setattr(Decoder, "probe", exhausted)
    assert not world.audit(honest, world.videos("honest"), code=5).exists()


def test_a_full_temporary_folder_publishes_nothing(world, honest, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    harness("submit", honest, "-o", world.folder / "honest.zip")
    rival = world.score("rival", [90, 91, 92, 93], by="rival")
    monkeypatch.setattr(zipfile.ZipFile, "extractall", full)
    site = world.folder / "site"
    done = harness("leaderboard", world.folder / "honest.zip", rival, *world.trust, "-o", site, code=5)
    assert "No space left" in done.output
    assert not site.exists()


def test_a_score_must_follow_from_its_raw_value(world, honest):
    forged = world.forge(honest, "forged", lambda row: replace(row, score=1.0))
    assert "does not follow" in harness("verify", forged, code=3).output
    assert "does not follow" in reasons(world.board(forged, honest))["forged"]


def test_a_raw_value_must_be_the_mean_of_its_clips(world):
    protocol = flickering_protocol(world.folder / "clipped", clips={"seconds": 0.25, "codec": None})
    forged = world.forge(world.score("m", [50], "-p", protocol), "forged", inflated)
    assert "mean of its clips" in harness("verify", forged, code=3).output


@pytest.fixture(scope="module")
def contents(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dynamic")
    write_exact(folder / "v" / "a.mp4", panning(2, (128, 128)))
    harness(
        "run",
        folder / "v",
        "-p",
        small("vbench_quality_v1"),
        "--metric",
        "vbench_dynamic_degree",
        "-o",
        folder / "r",
    )
    return verify(folder / "r").contents


class TestDynamicDegree:
    """Two of four pairs must exceed 10 pixels."""

    @pytest.mark.parametrize(
        ("reported", "recomputed", "refuted"),
        [
            ((1, [20, 10.01]), (0, [20, 9.99, 1, 1]), False),
            ((0, [20, 9.99, 1, 1]), (1, [20, 10.01, 1, 1]), False),
            ((1, [20, 10.01]), (0, [20, 9, 1, 1]), True),
            ((1, [20, 9.99, 1, 1]), (0, [20, 9.99, 1, 1]), True),
            ((1, [9.99, 1, 20, 20]), (0, [9.99, 1, 1, 1]), True),
            ((1, [1, 1, 20, 20]), (0, [1, 1, 1]), True),
        ],
    )
    def test_only_a_pair_on_the_threshold_may_turn_the_decision(
        self, contents, reported, recomputed, refuted
    ):
        def row(decision, values):
            rule = {"flow_values": values, "flow_threshold": 10.0, "required_pairs": 2, "pair_count": 4}
            (real,) = contents.rows
            return replace(real, raw=float(decision), score=float(decision), details=real.details | rule)

        claimed = dataclasses.replace(contents, rows=[row(*reported)])
        assert judge(claimed, [row(*recomputed)], "cpu").refutes == refuted

    def test_measuring_goes_on_past_a_pair_on_the_threshold(self):
        assert settled([20, 11], 10, 2, 4)
        assert not settled([20, 10.01], 10, 2, 4)
        assert not settled([1, 1, 9.99], 10, 2, 4)
        assert settled([1, 1, 9.99, 20], 10, 2, 4)
