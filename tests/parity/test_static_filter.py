"""The static filter and the suite's cases, against VBench's own code and its own list."""

import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from benchmarks.peers import static_filter_peer
from benchmarks.peers.install import PEERS, RAFT_SINTEL
from benchmarks.stand_ins import stand_in
from harness import evaluate
from harness.api.running import plan_for
from tests.support.command import harness, write_lines
from tests.support.vbench import FLICKERING, pretend_flow, put, quick_protocol
from tests.support.videos import decoded, write_video

pytestmark = pytest.mark.parity
CPU = torch.device("cpu")
PROMPTS = PEERS / "vbench" / "VBench_full_info.json"


def test_the_filters_values_and_verdicts_on_trained_weights(reference, tmp_path):
    """The clips are cut to 8 frames of 196x124, which need padding. Each is tried as it is, and faster."""
    cases = []
    for clip in sorted((reference / "clips").iterdir()):
        frames = decoded(clip)[1]
        for step in {1, max(1, len(frames) // 8)}:
            small = [
                cv2.resize(each, (196, 124), interpolation=cv2.INTER_AREA) for each in frames[::step][:8]
            ]
            video = write_video(tmp_path / "videos" / f"{clip.stem}_{step}.mp4", small)
            cases.append({"sample_id": video.stem, "video": video.name, "static_filter": True})
    protocol = stand_in("vbench_v1", tmp_path / "sintel", files={"flow": RAFT_SINTEL})
    listed = write_lines(tmp_path / "cases.jsonl", cases)
    rows = evaluate(tmp_path / "videos", protocol, tmp_path / "r", cases=listed, metrics=FLICKERING).rows
    theirs, kind = [], static_filter_peer.filter_module(CPU).StaticFilter
    peer = static_filter_peer.flickering(None, {"flow": RAFT_SINTEL}, CPU)
    for row, case in zip(rows, plan_for(tmp_path / "videos", protocol, listed, (), None).cases, strict=True):
        with pytest.MonkeyPatch.context() as patch:
            decide = kind.check_static
            patch.setattr(
                kind,
                "check_static",
                lambda self, values, decide=decide: theirs.append(values) or decide(self, values),
            )
            expected = peer(case)
        ours, values = row.details, theirs[-1]
        pairs = [
            *zip(ours["flow_values"], values, strict=False),
            *zip(ours["end_to_end_values"], values[-2:], strict=False),
        ]
        gap = np.abs(np.subtract(*np.transpose(pairs))).max()
        print(
            f"{row.sample_id}: static {ours['static']}, {len(pairs)} of {len(values)} pairs, flow within {gap:.1e}"
        )
        assert gap < 1e-3
        assert row.raw == (None if expected is None else pytest.approx(expected, abs=1e-6))
    assert {row.status for row in rows} == {"ok", "not_applicable"}


def test_the_same_samples_are_kept(tmp_path, monkeypatch):
    entries, random = json.loads(PROMPTS.read_text())[54:58], np.random.default_rng(0)
    moving = set()
    for entry, share in zip(entries, (0, 0.5, 0.7, 0.97), strict=True):
        for number in range(25):
            path = put(
                tmp_path / "videos" / f"{entry['prompt_en']}-{number}.mp4",
                moves=(moves := random.random() < share),
            )
            moving |= {str(path)} if moves else set()
    module = static_filter_peer.filter_module(CPU)
    monkeypatch.setattr(
        module, "StaticFilter", lambda *_, **__: SimpleNamespace(infer=lambda path: path not in moving)
    )
    options = {
        "result_path": tmp_path / "theirs",
        "store_name": "kept.json",
        "filter_scope": "temporal_flickering",
    }
    module.static_filter(SimpleNamespace(videos_path=tmp_path / "videos", **options))
    theirs = json.loads((tmp_path / "theirs" / "kept.json").read_text()).values()
    pretend_flow(monkeypatch)
    result = evaluate(
        tmp_path / "videos", quick_protocol(tmp_path / "four", entries), tmp_path / "r", metrics=FLICKERING
    )
    ours = {
        case.video for case, row in zip(result.contents.cases, result.rows, strict=True) if row.status == "ok"
    }
    assert ours == {Path(path).name for each in theirs for path in each["static_path"]}
    assert result.summary.quotas[FLICKERING].short


def test_the_real_list_gives_what_vbench_cuts_out_of_its_prompts(tmp_path):
    harness("weights", "import", PROMPTS)
    put(tmp_path / "a red car-0.mp4")
    cases = [case.fields for case in plan_for(tmp_path, "vbench_v1", None, (), None).cases]
    assert len(cases) == 946 * 5
    classes = (PEERS / "vbench/third_party/umt/kinetics_400_categories.txt").read_text().lower().splitlines()
    actions = {each["action"] for each in cases if "action" in each}
    assert (len(actions), actions - {line.split("\t")[0] for line in classes}) == (100, set())
    coloured = [each for each in cases if "color" in each]
    assert [each["object"] for each in coloured] == [
        each["prompt"].replace("a ", "").replace("an ", "").replace(each["color"], "").strip()
        for each in coloured
    ]
    assert {len(each["objects"]) for each in cases if "objects" in each} == {2}
