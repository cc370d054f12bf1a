"""A small list in the form of VBench's, folders of videos for it, and a protocol that scores them without a network."""

import functools
import json
import tempfile
from pathlib import Path

import torch

from benchmarks.stand_ins import stand_in
from harness.signals.flow import FastestFlow
from tests.support.videos import flat, write_exact

FLICKERING = "vbench_temporal_flickering"
STILL, FACADE = "A still lamp", "A quiet façade"
SHARED, LOWER, UPPER = "A harbour, in ink", "a green valley", "A green valley"
_GROUPS = {  # The other dimensions that a group scores, and its prompts with their auxiliary_info.
    "temporal_flickering": ([], {STILL: None, FACADE: None}),
    "multiple_objects": ([], {"a fox and a hen": {"object": "fox and hen"}}),
    "human_action": ([], {"A person is Juggling": None}),
    "subject_consistency": (["dynamic_degree", "motion_smoothness"], {"a fox running": None}),
    "object_class": ([], {"a hen": {"object": "hen"}}),
    "color": ([], {"an orange kite": {"color": "orange"}, "a red kite": {"color": "red"}}),
    "appearance_style": ([], {SHARED: {"appearance_style": "in ink"}}),
    "temporal_style": ([], {"A harbour, pan left": None}),
    "overall_consistency": (
        ["aesthetic_quality", "imaging_quality"],
        {LOWER: None, SHARED: None, UPPER: None},
    ),
    "scene": (["background_consistency"], {"meadow": {"scene": {"scene": "meadow"}}}),
    "spatial_relationship": (
        [],
        {
            "a fox on the left of a hen": {
                "spatial_relationship": {
                    "object_a": "fox",
                    "object_b": "hen",
                    "relationship": "on the left of",
                }
            }
        },
    ),
}
ENTRIES = [
    {"prompt_en": prompt, "dimension": [group, *others]}
    | ({"auxiliary_info": {group: given}} if given else {})
    for group, (others, prompts) in _GROUPS.items()
    for prompt, given in prompts.items()
]
LAYOUTS = {
    "flat": "{prompt}-{sample}.mp4",
    "groups": "{group}/{prompt}-{sample}.mp4",
    "deeper": "run/{group}/final/{prompt}-{sample}.mp4",
    "lines": "{line:04}-{sample}.mp4",
    "lines from 0": "{index}_{sample}.mp4",
    "lines of groups": "{group}/{place}-{sample}.mp4",
}


@functools.cache
def video_bytes(levels, fps=8):
    with tempfile.TemporaryDirectory() as folder:
        return write_exact(Path(folder, "video.mp4"), flat(*levels, size=(16, 16)), fps).read_bytes()


def put(path, flicker=1, *, moves=False, fps=8):
    """A video whose flickering is 1 - flicker / 255. Under `pretend_flow`, it is static unless it `moves`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(video_bytes((0, 200, 0, 200, 0) if moves else (0, flicker, 0, flicker, 0), fps))
    return path


def write_suite(folder, layout="groups", groups=None, candidates=5, entries=ENTRIES):
    """Each video flickers by its sample's number plus 1. This returns the rows of a cases file that lists them."""
    rows, places = [], {}
    for index, entry in enumerate(entries):
        group, prompt = entry["dimension"][0], entry["prompt_en"]
        place = places[group] = places.get(group, -1) + 1
        for sample in range(candidates if group == "temporal_flickering" else 5):
            facts = {"group": group, "prompt": prompt, "sample": sample, "line": index + 1}
            if groups is None or group in groups:
                name = LAYOUTS[layout].format(index=index, place=place, **facts)
                put(folder / name, sample + 1)
                rows.append(facts | {"video": name})
    return rows


def quick_protocol(folder, entries=ENTRIES, edit=lambda document: None, parent="vbench_v1"):
    """The parent on these entries. Flickering keeps its rule, and every other dimension is plain flickering."""

    def without_networks(document):
        document["weights"] = {role: document["weights"][role] for role in ("prompts", "flow")}
        plain = {"implementation": "flickering/1", "networks": {}, "settings": {}}
        plain |= {"weight_by": "clip_count" if parent == "vbench_long_v1" else None}
        for name, metric in document["metrics"].items():
            if name == FLICKERING:
                metric["settings"]["min_side"] = 16
            else:
                metric |= plain
                metric.pop("curve", None)
        edit(document)

    listed = folder.with_suffix(".json")
    listed.write_text(json.dumps(entries))
    return stand_in(parent, folder, ["flow"], {"prompts": listed}, without_networks)


def pretend_flow(monkeypatch):
    """In place of RAFT, a pair moves by 1 pixel for each level beyond 100 by which it differs. This lists the pairs."""
    seen = []

    def compute(self, windows, tools):
        seen.extend(windows)
        gaps = (abs(int(first.pixels[0, 0, 0]) - int(second.pixels[0, 0, 0])) for first, second in windows)
        return [torch.tensor(max(gap - 100.0, 0)) for gap in gaps]

    monkeypatch.setattr(FastestFlow, "compute", compute)
    monkeypatch.setattr("harness.runner.jobs.JobScorer._load", lambda self, setup: _pretend_network(self))
    return seen


def _pretend_network(scorer):
    from harness.sdk.testing import StandIn

    scorer._loaded["flow"] = StandIn(None)
    return "flow"
