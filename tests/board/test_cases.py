"""A case is everything that can change its score, and a definition bounds the videos."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from harness import HarnessError, compare, evaluate, leaderboard
from harness.api.boards import define_benchmark
from harness.inputs.case import KNOWN_FIELDS
from tests.support.boards import flickering_protocol, ranks, reasons, write_frames
from tests.support.command import QUICK, harness, printed, read_lines, write_lines
from tests.support.videos import decoded, flat, panning, write_exact

# Each field's other values. None leaves the field out.
VARIANTS = {
    "sample_id": ["renamed"],
    "prompt": ["another prompt", None],
    "fps": [1, 12, None],
    "suite": ["memory_loop", "video_static", None],
    "benchmark_family": ["other", None],
    "evaluation_start_ratio": [0.6, 0, None],
    "reference_video": ["long.mp4", None],
    "source_image": ["sources/frozen.png", None],
    "mask_dir": ["masks/other", None],
    "relative_path": ["dynamic/other.png", None],
    "has_mask": [True, False],
    "mask_count": [1, 2],
    "source_sha256": ["0" * 64],
    "video_sha256": ["0" * 64],
    "only_metrics": [["background_consistency"]],
    "conditioning_geometry": [
        {"type": "center_crop", "source_size": [1280, 720], "output_size": [256, 144], "evidence": "guessed"},
        None,
    ],
    "tags": [{"suite": "memory_loop"}, {"style": "other"}],
    "style": ["other", None],
}


def test_every_field_has_variants():
    assert KNOWN_FIELDS - {"video", "suite_line"} <= VARIANTS.keys()  # No cases file can give a suite_line.


@pytest.fixture(scope="module")
def rescored(scenes, small, tmp_path_factory):
    """Scores the same frames with one field changed. The metrics read every field between them."""
    folder = tmp_path_factory.mktemp("fields")
    videos = shutil.copytree(scenes, folder / "videos")
    (videos / "frames").mkdir()
    for number, pixels in enumerate([*decoded(videos / "moving.mp4")[1], *panning(3, (256, 144), 9)]):
        Image.fromarray(pixels).save(videos / "frames" / f"{number}.png")
    write_exact(videos / "short.mp4", flat(*range(6)))
    write_exact(videos / "long.mp4", flat(*range(30)))
    mask = shutil.copytree(videos / "masks" / "moving", videos / "masks" / "other") / "00.png"
    Image.open(mask).transpose(Image.Transpose.FLIP_TOP_BOTTOM).rotate(20).save(mask)
    case = read_lines(videos / "cases.jsonl")[0] | {
        "video": "frames",
        "fps": 6,
        "prompt": "a prompt",
        "style": "plain",
        "suite": "video_dynamic",
        "benchmark_family": "worldatlas",
        "reference_video": "short.mp4",
        "evaluation_start_ratio": 0.2,
    }
    clipped = flickering_protocol(folder / "clipped", clips={"seconds": 0.7, "codec": None})
    protocols = ["clip_background_v1", small("robust_mask_contrast_v1"), clipped]

    def run(name, changes):
        cases = write_lines(videos / "changed.jsonl", [case | changes])
        with pytest.MonkeyPatch.context() as patch:  # One cache serves all the examples.
            patch.setattr("harness.runner.cache.cache_folder", lambda: folder / "cache")
            return evaluate(videos, protocols, folder / name, cases=cases, model_name=name, overwrite=True)

    honest = run("honest", {})
    assert {row.status for row in honest.rows} == {"ok"}
    harness("keys", "export", "-o", folder / "key.json")
    define_benchmark("B", honest, folder / "benchmark.json", keys=folder / "key.json")
    return honest, run


@settings(max_examples=60)
@given(st.sampled_from([(field, value) for field, values in VARIANTS.items() for value in values]))
def test_a_changed_field_gives_the_same_score_or_a_refusal(rescored, change):
    honest, run = rescored
    try:
        changed = run("changed", dict([change]))
    except HarnessError as error:
        assert "schema" in str(error)
        return
    folder = honest.path.parent
    board = leaderboard([honest, changed], folder / "site", benchmark=folder / "benchmark.json")
    same = [row.score for row in changed.rows] == [row.score for row in honest.rows]
    assert ([entry.model for entry in board.entries] == ["changed", "honest"] and same) or [
        each.model for each in board.unranked
    ] == ["changed"]
    if change[0] in ("style", "has_mask", "mask_count") and changed.complete:
        assert not board.unranked
    if changed.complete and not same:
        with pytest.raises(HarnessError, match="different cases"):
            compare(honest, changed)


def cases_file(path, count, **fields):
    rows = [
        {"sample_id": f"{n:02}", "video": f"{n:02}.mp4"} | {name: each(n) for name, each in fields.items()}
        for n in range(count)
    ]
    return write_lines(path, rows)


def test_the_worst_cases_cannot_be_marked_with_another_suite(world):
    protocol = flickering_protocol(world.folder / "suited", worldatlas_suites=["video_static"])

    def score(name, moved):
        fields = {"suite": lambda n: "memory_loop" if n in moved else "video_static"}
        cases = cases_file(
            world.folder / f"{name}.jsonl", 8, benchmark_family=lambda n: "worldatlas", **fields
        )
        return world.score(name, [1, 2, 3, 4, 5, 6, 7, 200], "-p", protocol, "--cases", cases)

    honest, gamed = score("honest", ()), score("gamed", (7,))
    world.define(honest)
    assert "its suite differs in 07" in reasons(world.board(honest, gamed))["gamed"]
    harness("submit", gamed, "--benchmark", world.definition, "-o", world.folder / "gamed.zip", code=1)
    harness("compare", honest, gamed, code=2)


def test_a_pinned_rate_binds_frames_and_files_alike(world):
    for name in ("organiser", "slow"):
        for number in range(2):
            write_frames(world.videos(name) / f"{number:02}", [0, 10 + number])
    world.define(world.score("organiser", [], "--fps", 8))
    for number in range(2):
        write_exact(world.videos("fast") / f"{number:02}.mp4", flat(0, 10 + number), fps=12)
    board = world.board(
        world.score("slow", [], "--fps", 4), world.score("fast", []), world.score("files", [5, 6])
    )
    assert reasons(board) == dict.fromkeys(("fast", "slow"), "its fps differs in 00, 01")
    assert ranks(board) == {"files": 1}


@pytest.mark.parametrize(
    ("video", "reason"),
    [
        (lambda n: {"frames": flat(n, n + 1, n, size=(2, 2))}, "shorter side in pixels is outside 8 to 256"),
        (lambda n: {"frames": flat(n, n + 1), "fps": 50}, "length in seconds is outside"),
        (lambda n: {"frames": flat(n, n + 1), "fps": 1}, "frame rate is outside 2 to 64"),
        (lambda n: {"frames": flat(0, 1, 0)}, "3 of its 4 videos are repeated"),
        (lambda n: {"frames": flat(0, 1, 0), "g": str(n + 1)}, "3 of its 4 videos are repeated"),
    ],
    ids=["size", "length", "rate", "copies", "the same pixels in other files"],
)
def test_the_default_bounds(world, video, reason):
    honest = world.score("honest", [10, 20, 30, 40])
    world.define(honest)
    for number in range(4):
        write_exact(world.videos("odd") / f"{number:02}.mp4", **video(number))
    board = world.board(honest, world.score("odd", []))
    assert reason in reasons(board)["odd"]
    assert ranks(board) == {"honest": 1}


@pytest.mark.parametrize(("dropped", "ranked"), [(["03"], True), (["02", "03"], False)])
def test_the_share_that_is_not_applicable_is_bounded(world, dropped, ranked):
    def drop(row):
        gone = {"status": "not_applicable", "raw": None, "score": None, "reason": "no object"}
        return replace(row, **gone) if row.sample_id in dropped else row

    honest = world.score("honest", [10, 20, 30, 40])
    world.define(honest)
    board = world.board(world.forge(honest, "thin", drop), code=int(not ranked))
    assert ("not applicable on 50%" in reasons(board).get("thin", "")) != ranked


def test_bounds_in_the_wrong_order_are_refused(world):
    honest = world.score("honest", [10, 20])
    definition = world.define(honest)
    world.definition.write_text(json.dumps(definition | {"bounds": {"fps": [30, 8]}}))
    site = world.folder / "site"
    assert "fps" in harness("leaderboard", honest, "--benchmark", world.definition, "-o", site, code=2).output


def test_run_reports_repeated_videos(videos, tmp_path):
    shutil.copy(videos / "00.mp4", videos / "copy.mp4")
    done = harness("run", videos, *QUICK, "-o", tmp_path / "r", "--json")
    assert "1 of 5 videos are repeated: copy is 00" in done.stderr
    assert json.loads(done.stdout)["repeated_videos"] == 1


@pytest.mark.parametrize(
    ("frames", "fps", "said"),
    [
        (lambda n: flat(*[n] * 3, *[n + 9] * 3, *[n] * 3), 24, ["frame rate"]),
        (lambda n: flat(n, n + 9, n, size=(48, 32)), 8, ["size"]),
        (lambda n: flat(n, n + 9, n, n), 8, ["length"]),
        (lambda n: flat(n, n + 9, n), 8, []),
    ],
)
def test_compare_and_the_board_say_when_videos_are_unlike(world, frames, fps, said):
    for number in range(2):
        write_exact(world.videos("other") / f"{number:02}.mp4", frames(number), fps)
    results = world.score("plain", [10, 20]), world.score("other", [])
    for notes in (printed("compare", *results)["notes"], world.board(*results)["notes"]):
        assert [note.split(",")[0].removeprefix("The videos differ in ") for note in notes] == said
    assert all(aspect in harness("compare", *results).stdout for aspect in said)
