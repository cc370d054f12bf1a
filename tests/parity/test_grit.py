"""GRiT at its real architecture, and its four dimensions, against VBench's own code on seeded weights.

The original needs seconds for each frame, so each clip is shrunk and cut to two frames, of which the sampling
repeats the last. Boxes are seeded at a size that leaves a few in each frame.
"""

from collections import Counter
from itertools import combinations

import cv2
import pytest
import torch

from benchmarks.peers import grit_peer
from benchmarks.seeding.grit import write_grit
from harness.errors import NotApplicableError
from tests.support.grit import definition, load_network, measured, vocabulary_file
from tests.support.videos import write_exact

pytestmark = pytest.mark.parity

CLIPS = ("cat", "dog_12fps", "five_frames", "paragliding", "still_then_moving")
LONG_SIDE, BOX_SIDE, FRAMES = 400, 200, 2


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("grit") / "grit.pth"
    write_grit(definition().weights["object_detector"], path, BOX_SIDE)
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def network(checkpoint):
    """The many questions about one clip share the network's work, here as in the peer."""
    loaded = load_network(definition().weights["object_detector"], checkpoint)
    remember(loaded.model, "detect", lambda picture: picture.numpy().tobytes())
    remember(loaded.model.text, "read", lambda features, boxes: (id(features), boxes.numpy().tobytes()))
    remember(loaded.model.text, "write", lambda seen, task: (id(seen), task))
    return loaded


def remember(owner, method, key):
    compute, answers = getattr(owner, method), {}

    def remembering(*arguments):
        if (known := key(*arguments)) not in answers:
            answers[known] = compute(*arguments)
        return answers[known]

    setattr(owner, method, remembering)


@pytest.fixture(scope="module")
def peer(checkpoint):
    files = {"object_detector": checkpoint, "bert_vocabulary": vocabulary_file()}
    started = grit_peer.start(files, "cpu", list(grit_peer.DIMENSIONS), remember=True)
    yield started
    started.close()


def shrunk_frames(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    scale = min(1, LONG_SIDE / max(frames[0].shape))
    chosen = [frames[number * (len(frames) - 1) // (FRAMES - 1)] for number in range(FRAMES)]
    return [
        cv2.resize(each[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for each in chosen
    ]


def cases_for(classes):
    """Questions about the classes that the original found, so that most answers are not zero."""
    names = [name for name, _ in Counter(classes).most_common(3)]
    for name in [*names, "zebra"]:
        yield "object_class", {"object": name}
        for color in ("red", "white", "yellow"):
            yield "color", {"prompt": f"a {color} {name}", "color": color}
    for first, second in combinations([*names, "zebra"], 2):
        yield "multiple_objects", {"objects": f"{first} and {second}"}
        for relationship in ("on the left of", "on the bottom of"):
            yield (
                "spatial_relationship",
                {"object_a": first, "object_b": second, "relationship": relationship},
            )


@pytest.mark.parametrize("clip", CLIPS)
def test_boxes_texts_and_values_equal_the_originals(clip, reference, network, peer, tmp_path):
    frames = shrunk_frames(reference / "clips" / f"{clip}.mp4")
    video = write_exact(tmp_path / "clip.mp4", frames)
    classes = []
    for pixels, theirs in zip(frames, peer(video=video), strict=True):
        with network.active() as model:
            found = model.detect(torch.from_numpy(pixels).permute(2, 0, 1).float())
            seen = [model.text.read(found.features, box[None]) for box in found.boxes]
            texts = [
                {task: model.text.write(each, task)[0] for task in ("class", "caption")} for each in seen
            ]
        error = (found.boxes - torch.tensor(theirs["boxes"]).view(-1, 4)).abs()
        assert (error < 0.01).all()
        assert [each["class"] for each in texts] == theirs["classes"]
        assert [each["caption"] for each in texts] == theirs["captions"]
        classes += theirs["classes"]
        print(
            f"\n{clip}: corners within {max(error.flatten().tolist(), default=0):.1e} px", *texts, sep="\n  "
        )
    assert len(classes) >= FRAMES

    values = {dimension: set() for dimension in grit_peer.DIMENSIONS}
    for dimension, fields in cases_for(classes):
        try:
            ours = measured(dimension, frames, network, **fields).raw
        except NotApplicableError:
            ours = None
        assert ours == pytest.approx(grit_peer.original_value(peer, dimension, video, fields), abs=1e-12), (
            fields
        )
        values[dimension].add(ours)
    print(clip, values)
    assert any(values["object_class"]) and any(values["color"])
