"""The metrics that read text, through the command and on tiny networks."""

import statistics
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from benchmarks.launching import count_launching
from benchmarks.pretend_cuda import pretend_cuda
from benchmarks.stand_ins import shrink, stand_in
from harness import Options, Scorer
from harness.files import sha256_file
from harness.formats import published_clip
from harness.networks.clip_text import ClipText
from harness.protocol.shipped import load_protocol
from harness.weights.store import import_file
from tests.support.command import harness, printed, rows_of, summary_of, write_lines
from tests.support.videos import panning, write_exact

STYLE, TEMPORAL, OVERALL = (
    f"vbench_{name}" for name in ("appearance_style", "temporal_style", "overall_consistency")
)
BACKGROUND = "vbench_background_consistency"
METRICS = {
    "vbench_v1": [STYLE, TEMPORAL, OVERALL, BACKGROUND],
    "worldatlas_board_v1": ["prompt_alignment", "perceptual_quality"],
}
TEXTS = {"prompt": "A dog runs", "appearance_style": "oil painting"}


@pytest.fixture(autouse=True)
def no_container_engine(monkeypatch):
    monkeypatch.setenv("HARNESS_ENGINE", "none")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Each protocol with only these metrics, on tiny seeded networks."""

    def only(parent):
        roles = list(load_protocol(parent).weights_for(METRICS[parent]))

        def edit(document):
            shrink(document)
            kept = {key: document[key] for key in ("format", "name", "title")}
            kept["metrics"] = {name: document["metrics"][name] for name in METRICS[parent]}
            kept["weights"] = {role: document["weights"][role] for role in roles}
            document.clear()
            document.update(kept)

        return stand_in(parent, tmp_path_factory.mktemp("text") / f"tiny_{parent}", roles, edit=edit)

    return {parent: only(parent) for parent in METRICS}


def write_cases(folder, *frame_counts):
    for count in frame_counts:
        write_exact(folder / f"{count}.mp4", panning(count, seed=count))
    lines = [{"sample_id": str(count), "video": f"{count}.mp4", **TEXTS} for count in frame_counts]
    return write_lines(folder / "cases.jsonl", lines)


def test_a_text_is_embedded_once_and_the_style_is_a_mean_over_frames(tiny, tmp_path, monkeypatch):
    embedded, tokenise = [], ClipText.tokenise
    monkeypatch.setattr(
        ClipText, "tokenise", lambda self, text: embedded.append(text) or tokenise(self, text)
    )
    cases, result = write_cases(tmp_path / "videos", 2, 9), tmp_path / "result"
    harness("run", cases.parent, "--cases", cases, "-p", tiny["vbench_v1"], "-o", result)
    assert sorted(embedded) == sorted(TEXTS.values())
    rows = rows_of(result, STYLE).values()
    mean = summary_of(result)["metrics"][STYLE]["mean"]
    frames = [score for row in rows for score in row["details"]["frame_scores"]]
    assert mean == pytest.approx(statistics.fmean(frames), abs=1e-6)
    assert abs(mean - statistics.fmean(row["raw"] for row in rows)) > 1e-5
    temporal, overall = (
        [row["raw"] for row in rows_of(result, name).values()] for name in (TEMPORAL, OVERALL)
    )
    assert temporal == overall and temporal[0] != temporal[1]


def test_a_metric_without_text_does_not_import_open_clip(tiny, monkeypatch):
    for name in {"open_clip", *(name for name in sys.modules if name.startswith("open_clip."))}:
        monkeypatch.setitem(sys.modules, name, None)
    with Scorer(tiny["vbench_v1"], [BACKGROUND], Options("cpu")) as scorer:
        assert scorer.score(np.stack(panning()), fps=8)[BACKGROUND].status == "ok"


@pytest.mark.parametrize(("parent", "waits"), [("vbench_v1", 4), ("worldatlas_board_v1", 4)])
def test_on_the_pretend_gpu(tiny, tmp_path, parent, waits):
    def scores(device):
        with Scorer(tiny[parent], options=Options(device)) as scorer:
            return {name: row.raw for name, row in scorer.score(tmp_path / "9.mp4", **TEXTS).items()}

    counted = count_launching(tiny[parent], write_cases(tmp_path, 9), timed=False)
    assert 0 < counted.tally.pictures <= counted.distinct_frames
    assert counted.tally.waits.total() <= waits, counted.tally.waits
    with pretend_cuda():
        found = scores("cuda:0")
    assert found == pytest.approx(scores("cpu"), abs=5e-4)


def test_the_doctor_passes_the_trained_text_tower_and_fails_seeded_networks(tiny):
    def statuses(protocol, code):
        found = printed("doctor", "-p", protocol, code=code)
        return {each["subject"].split()[0]: each["status"] for each in found}

    def with_text(document):
        text = load_protocol("vbench_v1").definition.weights["style_text"]
        document["weights"]["text"] = msgspec.json.decode(msgspec.json.encode(text))

    seeded = statuses(tiny["vbench_v1"], 5) | statuses(tiny["worldatlas_board_v1"], 5)
    assert [seeded[name] for name in ("clip_text", "viclip", "clip_iqa")] == ["failed"] * 3
    both = stand_in("clip_background_v1", tiny["vbench_v1"].with_name("both_towers"), edit=with_text)
    harness("weights", "fetch", both)
    trained = statuses(both, 0)
    assert [trained["clip"], trained["clip_text"]] == ["ok", "ok"]


def test_the_published_clip_is_scored_with_its_prompt_under_the_first_protocol_with_the_metric(
    tiny, tmp_path, monkeypatch
):
    video, clip = write_exact(tmp_path / "clip.mp4", panning()), published_clip.LTX2
    file = msgspec.structs.replace(clip.file, sha256=sha256_file(video), size=video.stat().st_size)
    import_file(video, [file])
    with Scorer(tiny["vbench_v1"], [OVERALL], Options("cpu")) as scorer:
        right, wrong = (scorer.score(video, prompt=each)[OVERALL].raw for each in (clip.prompt, "A dog"))
    protocols = ("vbench_quality_v1", str(tiny["vbench_v1"]))
    clip = replace(clip, file=file, protocols=protocols, scores={OVERALL: right, TEMPORAL: wrong})
    monkeypatch.setattr(published_clip, "LTX2", clip)
    found = {each["subject"]: each["status"] for each in printed("doctor", "--published", code=5)}
    assert found == {"clip": "ok", OVERALL: "ok", TEMPORAL: "failed"}
