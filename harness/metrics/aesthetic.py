"""Aesthetic quality: a linear head on each frame's CLIP embedding."""

import statistics

import torch

from harness.files import Record
from harness.inputs.frames import Frame
from harness.metrics.base import Measurement, Scorer, rounded
from harness.metrics.batching import require_finite
from harness.metrics.embedding import Preprocessing, embeddings
from harness.protocol.scale import Linear


class Settings(Record, frozen=True):
    preprocessing: Preprocessing
    frame_scale: Linear


def mean_frame_score(outputs: list[float], scale: Linear) -> Measurement:
    raw = statistics.fmean(map(scale.score, outputs))
    return Measurement(raw, {"frame_values": rounded(outputs)})


class Aesthetic(Scorer[Settings]):
    networks = ("encoder", "head")

    def prepare(self) -> None:
        self._embeddings = embeddings(self.task, self.settings.preprocessing)

    def add(self, frame: Frame) -> None:
        self._embeddings.add(frame)

    def finish(self) -> Measurement:
        vectors, network = self._embeddings.outputs(), self.task.network("head")
        with network.active() as head:
            outputs = require_finite(head(vectors.to(network.device, torch.float32)), "head")
        return mean_frame_score(outputs.tolist(), self.settings.frame_scale)


VERSIONS = {1: Aesthetic}
