"""A generated video with the scores that VBench's own code gave it on the trained weights.

The FastVideo project (hao-ai-lab/FastVideo, Apache-2.0) published both at the commit below: the video as
`fastvideo/tests/eval/asset/ltx2.mp4`, and the scores in `fastvideo/tests/eval/reference_scores/`. The prompt is
the `text_prompt` of its `ltx2.metadata.json`.
"""

from dataclasses import dataclass

from harness.formats.variants import PORTABLE_CONVERTER, Combination
from harness.protocol.definition import Source, Weight

_COMMIT = "2f3d4074064e4d86f99dc784ebbaa296e6f5925f"


@dataclass(frozen=True)
class PublishedClip:
    file: Weight
    prompt: str
    protocols: tuple[str, ...]  # A metric is scored under the first of these that has it.
    variants: Combination  # how the publisher's run differed from the protocol
    scores: dict[str, float]  # raw values, by metric


LTX2 = PublishedClip(
    Weight(
        source=Source(
            "ltx2.mp4",
            url=f"https://raw.githubusercontent.com/hao-ai-lab/FastVideo/{_COMMIT}/fastvideo/tests/eval/asset/ltx2.mp4",
        ),
        format="data",
        sha256="ad382e708553e9b443ab2444a629fe7b6ff26eacbd2cfb8bdcbabf13198f9f76",
        size=1_526_926,
        licence="Apache-2.0",
    ),
    "A warm sunny backyard. The camera starts in a tight cinematic close-up of a woman and a man in their 30s, "
    "facing each other with serious expressions. The woman, emotional and dramatic, says softly, "
    "\"That's it... Dad's lost it. And we've lost Dad.\" The man exhales, slightly annoyed: "
    '"Stop being so dramatic, Jess."',
    ("vbench_quality_v1", "vbench_v1"),
    (PORTABLE_CONVERTER,),
    {
        "vbench_aesthetic_quality": 0.5733335614204407,
        "vbench_background_consistency": 0.9454950925682774,
        "vbench_dynamic_degree": 1.0,
        "vbench_imaging_quality": 0.6644590053558349,
        "vbench_motion_smoothness": 0.9897254431173182,
        "vbench_overall_consistency": 0.3105851113796234,
        "vbench_subject_consistency": 0.9549573574747358,
        "vbench_temporal_flickering": 0.979451680650898,
        "vbench_temporal_style": 0.3105851113796234,
    },
)
