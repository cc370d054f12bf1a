"""A board of 20 models by 19 columns. Three models are really scored, and the others' rows are made from theirs."""

import random
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
import yaml
from msgspec.structs import replace as changed

from harness import verify
from harness.attest.result import signed_files
from harness.files import write_tree
from tests.support.boards import World, flickering_protocol
from tests.support.command import write_lines
from tests.support.videos import panning, write_video

HOSTILE = "</script><script>alert(1)</script>"
TITLES = [
    "Subject consistency",
    "Background consistency",
    "Temporal flickering",
    "Motion smoothness",
    "Dynamic degree",
    "Aesthetic quality",
    "Imaging quality",
    "Object class",
    "Multiple objects",
    "Human action",
    "Color",
    "Spatial relationship",
    "Scene",
    "Appearance style",
    "Temporal style",
    "Drift",
]
NAMES = [title.lower().replace(" ", "_") for title in TITLES]
CASES, FRAMES, FLASH = 12, 12, 7  # The video 03 of "steady" is bright at the frame FLASH.


class Crowd(NamedTuple):
    world: World
    site: object
    board: dict


def write_crowd(folder, size=(64, 36)):
    """ "steady" is audited in full, "frozen" on a sample, and "broken" has two empty files and lacks a third."""
    with pytest.MonkeyPatch.context() as patch:
        world = World(folder, lambda name: patch.setenv("HARNESS_HOME", str(folder / "homes" / name)))
        options = ("-p", _protocol(folder / "crowd_v1"), "--cases")
        steady, frozen, broken = (
            world.score(name, [], *options, _footage(world.videos(name), size), code=int(name == "broken"))
            for name in ("steady", "frozen", "broken")
        )
        contents, chance = verify(steady).contents, random.Random(1)
        names = [
            HOSTILE,
            "a-long-name-14B-720p-distilled-checkpoint-120000",
            *(f"Model {n}" for n in range(16)),
        ]
        copies = [_varied(contents, name, chance, folder / f"copy{n}") for n, name in enumerate(names)]
        audits = [
            world.audit(steady, world.videos("steady")),
            world.audit(frozen, world.videos("frozen"), "--sample", 2),
        ]
        (folder / "junk.zip").write_text("no archive")
        board = world.board(steady, frozen, broken, *copies, *audits, folder / "junk.zip")
    return Crowd(world, folder / "site", board)


def _protocol(folder):
    """The first four metrics apply to every case, and each of the others to half of them."""

    def mean_of(names):
        return {name: {"low": 0, "high": 1, "weight": 1} for name in names}

    totals = {"quality": mean_of(NAMES[:7]), "semantic": mean_of(NAMES[7:15])}
    totals["total"] = mean_of(totals)
    labels = {
        name: {"title": f"{name.capitalize()} score", "description": "It is a mean."} for name in totals
    }
    flickering_protocol(folder, as_format=2, names=NAMES, top={"totals": totals, "total_labels": labels})
    definition = yaml.safe_load((folder / "protocol.yaml").read_text())
    for number, (metric, title) in enumerate(zip(definition["metrics"].values(), TITLES, strict=True)):
        metric |= {"title": title, "description": f"This sentence says what {title.lower()} measures."}
        if number >= 4:
            metric["applies_to"] = [{"field": "kind", "one_of": [("indoor", "outdoor")[number % 2]]}]
    definition["metrics"]["drift"]["higher_is_better"] = False
    definition["metrics"]["motion_smoothness"]["clips"] = {"seconds": 0.5, "codec": None}
    (folder / "protocol.yaml").write_text(yaml.safe_dump(definition, sort_keys=False))
    return folder


def _footage(folder, size):
    for number in range(CASES):
        frames = panning(
            FRAMES, size, 0 if folder.name == "frozen" and number < 9 else 1 + number % 5, 1 + number % 2
        )
        frames = [np.roll(frame, 9 * number, axis=0) for frame in frames]
        if (folder.name, number) == ("steady", 3):
            frames[FLASH] = 255 - (255 - frames[FLASH]) // 4
        write_video(folder / f"{number:02}.mp4", frames)
    if folder.name == "broken":
        (folder / "01.mp4").write_bytes(b"")
        (folder / "02.mp4").write_bytes(b"")
        (folder / "05.mp4").unlink()
    cases = [
        {
            "sample_id": f"{number:02}",
            "video": f"{number:02}.mp4",
            "prompt": HOSTILE if number == 3 else f"A slow pan over pebbles, take {number}",
            "kind": ("indoor", "outdoor")[number % 2],
        }
        for number in range(CASES)
    ]
    return write_lines(folder / "cases.jsonl", cases)


def _varied(contents, name, chance, folder):
    level = chance.uniform(0.55, 0.85)
    levels = {metric: level + chance.uniform(-0.1, 0.1) for metric in NAMES}

    def varied(row):
        if row.score is None:
            return row
        score = levels[row.metric] + chance.gauss(0, 0.02)
        clips = (
            {"clips": [clip | {"score": score} for clip in row.details["clips"]]}
            if "clips" in row.details
            else {}
        )
        return changed(
            row, raw=score, score=score, details=row.details | clips | {"pixels_sha256": name + row.sample_id}
        )

    cases = [changed(case, inputs={"video": chance.randbytes(32).hex()}) for case in contents.cases]
    other = replace(contents.renamed(name), cases=cases, rows=list(map(varied, contents.rows)), frames={})
    write_tree(folder, signed_files(other))
    return folder
