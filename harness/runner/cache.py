"""Outcomes that were computed before, found by everything that could change them."""

from pathlib import Path

import msgspec

from harness.engine.outcome import Outcome
from harness.files import atomic_writer, sha256_bytes
from harness.locations import cache_folder


class ScoreCache:
    """One file per entry, so that runs on any number of machines can share it without locks."""

    def __init__(self, enabled: bool = True) -> None:
        self._folder = cache_folder() / "scores" if enabled else None

    def get(self, key: str) -> Outcome | None:
        """A damaged entry is a miss."""
        if self._folder is None:
            return None
        try:
            checksum, _, body = _path(self._folder, key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return msgspec.json.decode(body, type=Outcome) if checksum == _checksum(key, body) else None

    def put(self, key: str, outcome: Outcome) -> None:
        if self._folder is not None and outcome.status in ("ok", "not_applicable"):
            body = msgspec.json.encode(outcome)
            with atomic_writer(_path(self._folder, key), durable=False) as file:  # The checksum shows damage.
                file.write(_checksum(key, body) + b"\n" + body)


def _path(folder: Path, key: str) -> Path:
    return folder.joinpath(key[:2], key)


def _checksum(key: str, body: bytes) -> bytes:
    return sha256_bytes(key.encode() + body).encode()
