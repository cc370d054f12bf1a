"""The signals that come with the harness, and the settings and helpers that go with them. This imports torch."""

from harness.signals.cuts import CutProbabilities
from harness.signals.detections import Detections, Keypoints, Person
from harness.signals.distortion import Distortion
from harness.signals.embeddings import Embedding, Head, Preprocessing, VideoEmbedding
from harness.signals.flow import Dis, DisFlow, FastestFlow, Flow, magnitude
from harness.signals.frames import Resized, on_device, on_host, to_tensor
from harness.signals.interpolation import InterpolationError, PredictedMiddle
from harness.signals.likeness import Likeness, Ssim
from harness.signals.masks import BoxVotes, TrackedRegion
from harness.signals.objects import KeyframeObjects
from harness.signals.point_tracks import GridTracks, PointTracks, Tracking, Tracks
from harness.signals.prompts import CaseMasks, Prompts, inspect_prompts
from harness.signals.ratings import ClipClasses, FrameQuality, WindowQuality
from harness.signals.recognition import Caption, ClassLogits, ClassNames, Description
from harness.signals.regions import Box, Regions, RegionText
from harness.signals.source_image import source_frame
from harness.signals.style import GramMatrices
from harness.signals.text import TextEmbedding, case_text, cosines

__all__ = [
    "Box",
    "BoxVotes",
    "Caption",
    "CaseMasks",
    "ClassLogits",
    "ClassNames",
    "ClipClasses",
    "CutProbabilities",
    "Description",
    "Detections",
    "Dis",
    "DisFlow",
    "Distortion",
    "Embedding",
    "FastestFlow",
    "Flow",
    "FrameQuality",
    "GramMatrices",
    "GridTracks",
    "Head",
    "InterpolationError",
    "KeyframeObjects",
    "Keypoints",
    "Likeness",
    "Person",
    "PointTracks",
    "PredictedMiddle",
    "Preprocessing",
    "Prompts",
    "RegionText",
    "Regions",
    "Resized",
    "Ssim",
    "TextEmbedding",
    "TrackedRegion",
    "Tracking",
    "Tracks",
    "VideoEmbedding",
    "WindowQuality",
    "case_text",
    "cosines",
    "inspect_prompts",
    "magnitude",
    "on_device",
    "on_host",
    "source_frame",
    "to_tensor",
]
