"""Tag2Text, UMT and their dimensions against VBench's own functions, on seeded weights.

A clip costs VBench about 13 TFLOP at the real sizes, however small it is. So narrow networks score all five
clips, and the real sizes caption a frame of each and classify the first. REAL_CLIPS=N scores the first N clips
at the real sizes too, which takes about five minutes of processor time for each.
"""

import os
import re
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import decord
import numpy as np
import pytest
import torch

import harness
from benchmarks.peers.install import PEERS
from benchmarks.peers.legacy import LegacyPeer
from benchmarks.peers.recognition_peer import ActionPeer, load_captioner
from benchmarks.seeding.recognition import SMALL
from benchmarks.stand_ins import stand_in
from harness.networks import tag2text
from harness.networks.checkpoint import read_state
from harness.networks.layers.word_pieces import WordPieces
from harness.networks.tag2text.tagging import read_tag_names
from harness.protocol.shipped import load_protocol
from harness.sdk import middle_frames
from harness.weights.store import obtain

pytestmark = pytest.mark.parity

CPU = torch.device("cpu")
CLIPS = ["cat", "dog_12fps", "five_frames", "paragliding", "still_then_moving"]
LISTS = {
    "captioner_tags": PEERS / "vbench/third_party/tag2Text/tag_class.py",
    "action_classes": PEERS / "vbench/third_party/umt/kinetics_400_categories.txt",
}
PARENT = "vbench_v1"


def narrow(document):
    """The search keeps its real lengths."""
    for role in ("captioner", "action_classifier"):
        weight = document["weights"][role]
        weight["architecture"] |= {
            key: each for key, each in SMALL[weight["network"]].items() if key != "search"
        }


@pytest.fixture(params=["narrow", "real"])
def setting(request, reference, tmp_path):
    """A function from a role to its stand-in, the clips, how many to score, and the ranks of the actions to try."""

    def seeded(role):
        edit = narrow if request.param == "narrow" else None
        protocol = stand_in(PARENT, tmp_path / "parity", [role], LISTS, edit)
        weights = load_protocol(protocol).definition.weights
        files = {name: Path(obtain(weights[name]).path) for name in (role, "bert_vocabulary")}
        return protocol, weights[role].architecture, files

    count = len(CLIPS) if request.param == "narrow" else int(os.environ.get("REAL_CLIPS", 0))
    places = range(7) if request.param == "narrow" else [0]
    return seeded, [reference / "clips" / f"{name}.mp4" for name in CLIPS], count, places


def test_scene(setting):
    seeded, clips, count, _ = setting
    protocol, architecture, files = seeded("captioner")
    peer = load_captioner(architecture, files, CPU)
    frames = compare_a_frame_of_each_clip(peer, architecture, files, clips)
    clips = clips[:count]
    scenes = [re.findall("[a-z]{3,}", frames[clip]["caption"])[-1] for clip in clips]
    expected = [peer(video=clip, wanted=scene) for clip, scene in zip(clips, scenes, strict=True)]
    peer.close()
    with harness.Scorer(protocol, "vbench_scene") as scorer:
        rows = scorer.score_many(clips, cases=[{"scene": scene} for scene in scenes])
    for clip, (row,), video in zip(clips, map(dict.values, rows), expected, strict=True):
        details = row.details
        print(
            f"{clip.stem}: {row.raw}, from captions of {[len(each.split()) for each in details['captions']]} words"
        )
        assert np.repeat(details["captions"], details["frame_weights"]).tolist() == video["captions"]
        assert 0 < row.raw == video["value"]
    assert not clips or any(len(set(video["captions"])) > 1 for video in expected)


def compare_a_frame_of_each_clip(peer, architecture, files, clips):
    """The peer's answers by clip, for the last frame that `scene` counts."""
    lists = files["bert_vocabulary"].read_bytes(), LISTS["captioner_tags"].read_bytes()
    model = tag2text.load(read_state(files["captioner"], "torch"), architecture, CPU, *lists)
    frames = {}
    for clip in clips:
        reader = decord.VideoReader(str(clip), width=384, height=384, num_threads=1)
        number = middle_frames(len(reader), 16)[5]
        frames[clip] = expected = peer(video=clip, frame=number)
        with (
            torch.inference_mode(),
            mock.patch.object(model._tagger, "tags", wraps=model._tagger.tags) as spy,
        ):
            ((tags, caption),) = model.describe(reader[number].asnumpy()[None])
        difference = (spy.call_args.args[0] - torch.tensor(expected["logits"])).abs().max()
        print(f"{clip.stem}: {len(tags)} tags, whose logits differ by {difference:.1e}; {caption}")
        assert (" | ".join(tags), caption) == (expected["tags"], expected["caption"]) and difference < 1e-4
    for part in ("tags", "caption"):
        assert len({each[part] for each in frames.values()}) > len(CLIPS) // 2
    return frames


def test_human_action(setting):
    seeded, clips, count, places = setting
    clips = clips[: max(count, 1)]
    protocol, architecture, files = seeded("action_classifier")
    peer = ActionPeer(architecture, files["action_classifier"], CPU)
    classes = {int(line.split("\t")[1]): line.split("\t")[0] for line in LISTS["action_classes"].open()}
    values, tops = set(), set()
    with harness.Scorer(protocol, "vbench_human_action") as scorer:
        for clip in clips:
            with remembering(peer.model) as logits:
                peer(clip, "A person is yoga")
                probabilities, order = logits[0][0].sigmoid().sort(descending=True)
                names = [classes[index].lower() for index in order.tolist()]
                for place in places:
                    prompt = f"A person is {names[place]}"
                    row = scorer.score(clip, prompt=prompt)["vbench_human_action"]
                    assert row.raw == peer(clip, prompt)
                    values.add(row.raw)
            difference = (torch.tensor(row.details["top_probabilities"]) - probabilities[:5]).abs().max()
            print(f"{clip.stem}: {row.details['top_probabilities']} differ by {difference:.1e}")
            assert row.details["top_classes"] == names[:5] and difference < 1e-5
            tops.add(tuple(names[:5]))
    assert len(tops) > len(clips) // 2
    assert values == ({0, 1} if len(places) > 1 else {1})


@contextmanager
def remembering(model):
    """The model runs only once in this block, so that one clip can be asked about several labels."""
    forward, logits = model.forward, []

    def once(pixels):
        logits[:] = logits or [forward(pixels)]
        return logits[0]

    with mock.patch.object(model, "forward", once):
        yield logits


def test_word_pieces():
    """Every tag is encoded, and random tokens decoded, as by transformers 4.33.2."""
    vocabulary = Path(obtain(load_protocol(PARENT).definition.weights["bert_vocabulary"]).path)
    pieces, peer = (
        WordPieces(vocabulary.read_bytes()),
        LegacyPeer("word_pieces_script", vocabulary=vocabulary),
    )
    texts = read_tag_names(LISTS["captioner_tags"].read_bytes())
    tricky = [0, 100, 101, 102, 103, 104, *pieces.encode("' s m ve re n t . , ! ? do not cats unaffable")]
    sequences = np.random.default_rng(0).choice(tricky, (3000, 8)).tolist()
    expected = peer(texts=texts, sequences=sequences)
    assert [list(map(pieces.encode, texts)), list(map(pieces.decode, sequences))] == expected
