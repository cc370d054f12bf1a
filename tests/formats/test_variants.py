"""`reproduce` explains unsigned numbers by the known variants of the original, and by nothing else."""

import json

import pytest
import yaml

from harness.api import published as api
from tests.formats.publishing import (
    check,
    differing,
    explained,
    flickering,
    portable_frames,
    write_noise,
    write_vbench,
)
from tests.support.command import FLICKERING, cache_entries, harness, rows_of, summary_of
from tests.support.videos import decoded, panning, write_exact

SUBJECT, IMAGING = "vbench_subject_consistency", "vbench_imaging_quality"


@pytest.fixture
def ordinary(tmp_path):
    (tmp_path / "ordinary").mkdir()
    for seed in range(3):
        write_noise(tmp_path / "ordinary" / f"{seed}.mp4", seed)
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


def raw_under(folder, parent, metric, videos, edit):
    """What a protocol gives whose settings are those of an old VBench."""
    protocol = derived(
        folder / "old", parent, lambda definition: edit(definition["metrics"][metric]["settings"])
    )
    harness("run", videos, "-p", protocol, "--metric", metric, "--no-cache", "-o", folder / "old-result")
    return rows_of(folder / "old-result")["a"]["raw"]


def test_an_old_vbench_on_arm_needs_three_variants_together(tmp_path):
    def antialias(settings):
        settings["preprocessing"]["resize"] = "bilinear_antialiased"

    (tmp_path / "videos").mkdir()
    video = write_noise(tmp_path / "videos" / "a.mp4", block=14)
    copy = write_exact(tmp_path / "arm" / "a.mp4", portable_frames(video))
    mean = raw_under(tmp_path, "vbench_quality_v1", SUBJECT, copy, antialias)
    published = write_vbench(tmp_path / "p.json", subject_consistency=(mean, {"a.mp4": 2 * mean}))
    variants = ("per_video_sums", "portable_converter", "antialiasing")
    assert explained(check(published, video.parent)) == {name: [SUBJECT] for name in variants}


@pytest.mark.parametrize(
    ("variant", "old"), [("full_size_imaging", {"max_side": 640}), ("antialiasing", {"antialias": True})]
)
def test_old_vbench_versions_resized_otherwise_for_musiq(small, tmp_path, variant, old):
    video, protocol = (
        write_exact(tmp_path / "videos" / "a.mp4", panning(2, (640, 48))),
        small("vbench_quality_v1"),
    )
    mean = raw_under(tmp_path, protocol, IMAGING, video, lambda settings: settings.update(old))
    published = write_vbench(tmp_path / "p.json", imaging_quality=(mean, {"a.mp4": 100 * mean}))
    assert explained(check(published, video.parent, protocol=protocol)) == {variant: [IMAGING]}
