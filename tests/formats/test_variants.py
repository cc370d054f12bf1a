"""`reproduce` explains unsigned numbers by the known variants of the original, and by nothing else."""

import json

import pytest
import yaml

from harness.api import published as api
from tests.formats.publishing import check, differing, explained, flickering, portable_frames, write_vbench
from tests.support.command import FLICKERING, cache_entries, harness, rows_of, summary_of
from tests.support.videos import decoded, panning, write_exact, write_video

SUBJECT, IMAGING = "vbench_subject_consistency", "vbench_imaging_quality"


@pytest.fixture
def ordinary(tmp_path):
    for seed in range(3):
        write_video(tmp_path / "ordinary" / f"{seed}.mp4", panning(3, seed=seed))
    return tmp_path / "ordinary"


@pytest.fixture
def on_arm(ordinary):
    return {path.name: flickering(portable_frames(path)) for path in sorted(ordinary.iterdir())}


@pytest.fixture
def rescored(monkeypatch):
    """The sample ids of each pass over the videos that a variant costs."""
    passes, score_variants = [], api.score_variants

    def record(plan, *others):
        passes.append([case.sample_id for case in plan.cases])
        return score_variants(plan, *others)

    monkeypatch.setattr(api, "score_variants", record)
    return passes


def derived(folder, parent, edit):
    harness("protocol", "new", folder.name, "--from", parent, "-o", folder)
    definition = yaml.safe_load((folder / "protocol.yaml").read_text())
    edit(definition)
    (folder / "protocol.yaml").write_text(yaml.safe_dump(definition))
    return folder


def test_the_converter_explains_numbers_from_arm(ordinary, on_arm, rescored, home, tmp_path):
    published = write_vbench(tmp_path / "p.json", temporal_flickering=on_arm)
    output = tmp_path / "check"
    done = harness("reproduce", published, ordinary, "-p", "vbench_quality_v1", "-o", output)
    assert "portable colour converter" in done.stdout
    found = json.loads((output / "agreement.json").read_text())
    assert explained(found) == {"portable_converter": [FLICKERING]}
    assert list(map(len, rescored)) == [1, 2]

    harness("verify", output)
    assert cache_entries(home) == 0
    for each in found["checks"][1:]:
        standard = flickering(decoded(ordinary / f"{each['subject']}.mp4")[1])
        assert each["ours"] == pytest.approx(each["published"], abs=1e-7)
        assert rows_of(output)[each["subject"]]["raw"] == each["without_variants"]
        assert each["without_variants"] == pytest.approx(standard, abs=1e-7)
    assert summary_of(output)["metrics"][FLICKERING]["mean"] == found["checks"][0]["without_variants"]


def test_numbers_that_agree_cost_no_variant(ordinary, rescored, tmp_path):
    values = {path.name: flickering(decoded(path)[1]) for path in ordinary.iterdir()}
    found = check(write_vbench(tmp_path / "p.json", temporal_flickering=values), ordinary)
    assert (found["explanations"], rescored) == ([], [])


def test_a_wrong_number_costs_one_video_and_stays_wrong(ordinary, on_arm, rescored, tmp_path):
    on_arm["1.mp4"] += 0.01
    found = check(write_vbench(tmp_path / "p.json", temporal_flickering=on_arm), ordinary, code=1)
    assert (found["explanations"], found["tried"]) == ([], {FLICKERING: ["portable_converter"]})
    assert rescored == [["1"]]


def test_one_variant_must_explain_every_video_of_a_metric(ordinary, on_arm, tmp_path):
    mixed = on_arm | {"0.mp4": flickering(decoded(ordinary / "0.mp4")[1])}
    found = check(write_vbench(tmp_path / "p.json", temporal_flickering=mixed), ordinary, code=1)
    assert [subject for subject, _ in differing(found)] == ["mean", "1", "2"]


@pytest.mark.parametrize("with_its_metric", [True, False])
def test_a_total_is_explained_with_one_pass(ordinary, on_arm, rescored, tmp_path, with_its_metric):
    def with_total(definition):
        definition["totals"] = {"steadiness": {FLICKERING: {"low": 0.5, "high": 1, "weight": 1}}}

    protocol = derived(tmp_path / "totalled", "vbench_quality_v1", with_total)
    mean = sum(on_arm.values()) / 3
    rows = [f"steadiness,{2 * mean - 1}", *[f"{FLICKERING},{mean}"] * with_its_metric]
    (tmp_path / "p.csv").write_text("\n".join(["metric,mean", *rows]))
    found = check(tmp_path / "p.csv", ordinary, protocol=protocol)
    assert [each["variants"] for each in found["checks"]] == [["portable_converter"]] * len(rows)
    assert rescored == [["0", "1", "2"]]


def test_vbench_0_1_1_on_arm_needs_all_four_variants(small, tmp_path):
    """The numbers come from a protocol with that version's rules, run on a lossless copy of ARM's pixels."""

    def old_rules(definition):
        definition["metrics"][SUBJECT]["settings"]["preprocessing"]["resize"] = "bilinear_antialiased"
        definition["metrics"][IMAGING]["settings"]["max_side"] = 4000

    video = write_video(tmp_path / "videos" / "a.mp4", panning(3, (640, 480), step=150))
    write_exact(tmp_path / "arm" / "a.mp4", portable_frames(video))
    old = derived(tmp_path / "old", small("vbench_quality_v1"), old_rules)
    harness(
        "run", tmp_path / "arm", "-p", old, "--metric", SUBJECT, "--metric", IMAGING, "-o", tmp_path / "r"
    )
    subject, imaging = (rows_of(tmp_path / "r", metric)["a"]["raw"] for metric in (SUBJECT, IMAGING))
    published = write_vbench(
        tmp_path / "p.json",
        subject_consistency=(subject, {"a.mp4": 2 * subject}),
        imaging_quality=(imaging, {"a.mp4": 100 * imaging}),
    )
    assert explained(check(published, video.parent, protocol=small("vbench_quality_v1"))) == {
        "per_video_sums": [SUBJECT],
        "portable_converter": [IMAGING, SUBJECT],
        "antialiasing": [SUBJECT],
        "full_size_imaging": [IMAGING],
    }
