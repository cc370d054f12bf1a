"""The released protocols on the pretend device: what they upload, when they wait, and SAM 2's retry."""

import pytest
import torch

import harness
from benchmarks.footage import Footage
from benchmarks.launching import count_launching
from benchmarks.pretend_cuda import pretend_cuda
from benchmarks.stand_ins import stand_in
from harness.networks.sam2.image_encoder import ImageEncoder
from harness.networks.sam2.memory_attention import MemoryAttention
from harness.signals import masks
from tests.support.command import read_lines
from tests.support.protocols import small_tracker

SIZE, FRAMES = (176, 128), 17


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Footage(SIZE, FRAMES, fps=8).write(tmp_path_factory.mktemp("footage"))


# Dynamic degree waits once for each four pairs, to stop early. The other frame metrics wait when a clip ends.
@pytest.mark.parametrize(
    ("name", "waits"),
    [
        ("clip_background_v1", 1),
        ("vbench_quality_v1", 6 + 4),
        ("long_sequence_v1", 2 * (4 + 3)),
        ("long_sequence_lossless_v1", 2 * (4 + 3)),
        ("mask_contrast_v1", 2 + 4),  # The last four fetch what the overlay shows.
        ("aligned_mask_contrast_v2", 2 + 4),
        ("robust_mask_contrast_v1", 1),
    ],
)
def test_a_frame_is_uploaded_once_and_nothing_waits_for_each_frame(name, waits, small, cases):
    counted = count_launching(small(name), cases, timed=False)
    assert 0 < counted.tally.pictures <= counted.distinct_frames
    assert counted.tally.other_bytes < 12 * SIZE[0] * SIZE[1]  # Not one frame goes as floats.
    assert counted.tally.waits.total() <= waits, counted.tally.waits


def test_tracking_that_runs_out_of_memory_anywhere_goes_on_to_the_cpus_score(scenes, tmp_path):
    def in_float32(document):
        document["weights"]["tracker"] = small_tracker(128) | {
            "precision": {"cpu": "float32", "cuda": "float32"}
        }

    def details(device):
        case = read_lines(scenes / "cases.jsonl")[0]
        fields = case | {name: scenes / case[name] for name in ("video", "source_image", "mask_dir")}
        with harness.Scorer(protocol, options=harness.Options(device, batch_size=16)) as scorer:
            return next(iter(scorer.score(fields.pop("video"), **fields).values())).details

    def fail_once(owner, name):
        def failing(*_):
            patch.undo()
            raise torch.OutOfMemoryError

        patch.setattr(owner, name, failing)

    protocol = stand_in("robust_mask_contrast_v1", tmp_path / "exact", edit=in_float32)
    expected = details("cpu")
    assert expected["pair_count"] == 3
    for place in ((ImageEncoder, "__call__"), (MemoryAttention, "__call__"), (masks, "dilate")):
        with pretend_cuda(), pytest.MonkeyPatch.context() as patch:
            fail_once(*place)
            found = details("cuda:0")
        for name in ("pair_values", "foreground_fraction"):
            assert found[name] == pytest.approx(expected[name], abs=1e-4)
