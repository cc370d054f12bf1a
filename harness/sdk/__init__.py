"""What authors of metrics build on. The harness's own metrics import nothing else from it.

This module does not import torch. The signals that need it are in `harness.sdk.signals`, and
`harness.sdk.testing` runs a rule in a test. The manual's page "Add a metric" has a worked example.
"""

from harness.engine.rule import NEEDED, GatheringRule, Inspection, Measurement, Rule, rounded
from harness.engine.signal import (
    Batch,
    Frames,
    NetworkSignal,
    OnDemand,
    SequentialSignal,
    Signal,
    Tools,
    Window,
)
from harness.errors import CaseError, NotApplicableError
from harness.files import Record
from harness.inputs.case import Case
from harness.inputs.frames import Frame, Mask, Pixels, VideoInfo, make_frame
from harness.protocol.decision import margin, settled
from harness.protocol.scale import REPORT_SCORE, Linear, Ramp, Reciprocal, clip
from harness.sdk.sampling import middle_frames

__all__ = [
    "NEEDED",
    "REPORT_SCORE",
    "Batch",
    "Case",
    "CaseError",
    "Frame",
    "Frames",
    "GatheringRule",
    "Inspection",
    "Linear",
    "Mask",
    "Measurement",
    "NetworkSignal",
    "NotApplicableError",
    "OnDemand",
    "Pixels",
    "Ramp",
    "Reciprocal",
    "Record",
    "Rule",
    "SequentialSignal",
    "Signal",
    "Tools",
    "VideoInfo",
    "Window",
    "clip",
    "make_frame",
    "margin",
    "middle_frames",
    "rounded",
    "settled",
]
