"""From the outcomes of a video's clips to the video's own."""

import hashlib
import statistics
from typing import Any

from msgspec.structs import replace

from harness.engine.outcome import Outcome
from harness.inputs.frames import VideoInfo
from harness.protocol.clips import Clips


class ClipScores:
    """One metric's scores on one video. Each `add` returns the outcome that ends the metric, if there is one."""

    def __init__(self, rules: Clips, video: VideoInfo) -> None:
        self._rules, self._video = rules, video
        self._clips: list[dict[str, Any]] = []
        self._skipped: list[dict[str, Any]] = []
        self._across: dict[str, Any] = {}
        self._pixels = hashlib.sha256()

    def add(self, frames: range, outcome: Outcome) -> Outcome | None:
        bounds = {
            "first_frame": frames.start,
            "frames": len(frames),
            "start_seconds": round(self._video.time_of(frames.start), 6),
            "end_seconds": round(self._video.time_of(frames[-1]) + 1 / self._video.fps, 6),
        }
        if outcome.status == "ok":
            self._clips.append(self._entry(bounds | {"score": outcome.raw}, outcome))
        elif outcome.status == "not_applicable" and self._rules.skip_undefined:
            self._skipped.append(self._entry(bounds | {"reason": outcome.reason}, outcome))
        else:
            return replace(outcome, reason=f"the clip from frame {frames.start}: {outcome.reason}")
        return None

    def add_across(self, outcome: Outcome) -> Outcome | None:
        """Blend in the score of the clips' first frames. Where that is not applicable, the clips' own stand."""
        if outcome.status == "not_applicable":
            self._across = self._entry({"reason": outcome.reason}, outcome)
            return None
        if outcome.raw is None:
            return replace(outcome, reason=f"the clips' first frames: {outcome.reason}")
        self._across, share = self._entry({"score": outcome.raw}, outcome), self._rules.across_share
        for clip in self._clips:
            clip |= {"inside": clip["score"], "score": (1 - share) * clip["score"] + share * outcome.raw}
        return None

    def outcome(self, encoding: dict[str, Any]) -> Outcome:
        optional = {"skipped_clips": self._skipped, "across": self._across}
        details = {name: each for name, each in optional.items() if each} | encoding
        if not self._clips:
            first = self._skipped[0]
            reason = f"no clip has a value; the one from frame {first['first_frame']}: {first['reason']}"
            return Outcome("not_applicable", reason=reason, details=details)
        own = {
            "clips": self._clips,
            "clip_count": len(self._clips),
            "pixels_sha256": self._pixels.hexdigest(),
        }
        return Outcome("ok", statistics.fmean(clip["score"] for clip in self._clips), None, own | details)

    def _entry(self, own: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
        """The `own` keys come first, and no rule can replace them. One digest covers all the clips' pixels."""
        entry = own | outcome.details | own
        if outcome.status == "ok":
            self._pixels.update(entry.pop("pixels_sha256").encode())
        return entry
