"""Bring a weight's file from the first of its sources that gives the right bytes."""

import fnmatch
import logging
import os
import tempfile
import zipfile
import zlib
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from harness.files import Record, sha256_file, sha256_json
from harness.locations import cache_folder, weights_folder
from harness.protocol.definition import Source, Weight
from harness.weights import hub
from harness.weights.transfer import MAX_UNSTATED_BYTES, DownloadError, Request, UnreachableError, transfer

log = logging.getLogger(__name__)


class WeightFile(Record, frozen=True):
    """A file whose digest has been checked."""

    path: str
    sha256: str


class WrongBytesError(DownloadError):
    """What arrived is not the pinned file."""


class NoSourceError(Exception):
    """No source gave the file. `reasons` has the cause for each."""

    def __init__(self, reasons: dict[Source, str]) -> None:
        self.reasons = reasons


def checked(path: Path, weight: Weight) -> WeightFile:
    """The file, if it has the weight's digest. A draft's weight without one is checked by its size, if any."""
    size = path.stat().st_size
    if weight.sha256 is None and weight.size not in (None, size):
        raise WrongBytesError(f"what arrived has {size:,} bytes, not {weight.size:,}")
    digest = sha256_file(path)
    if weight.sha256 not in (None, digest):
        raise WrongBytesError(f"what arrived has SHA-256 {digest}")
    return WeightFile(str(path), digest)


def is_offline() -> bool:
    """The hub's switch for offline mode holds for every source."""
    value = os.environ.get("HF_HUB_OFFLINE") or os.environ.get("TRANSFORMERS_OFFLINE") or ""
    return value.lower() in ("1", "on", "yes", "true")


def lock_for(weight: Weight) -> FileLock:
    """Jobs that start together, such as the shards of a run, hold this so that only one of them downloads."""
    folder = hub.cache_folder() / ".locks" if weight.source.hub else cache_folder() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{weight.sha256 or sha256_json(weight.source)}.lock")


class Downloader:
    """It remembers the hosts that it could not reach, so that each of them costs only one wait."""

    def __init__(self) -> None:
        self._unreachable: dict[str, str] = {}

    def download(self, weight: Weight) -> WeightFile:
        # Only a digest can show that a mirror has the same file.
        sources = list(dict.fromkeys([weight.source, *(weight.mirrors if weight.sha256 else [])]))
        reasons: dict[Source, str] = {}
        for source in sources:
            if reasons and not is_offline():
                log.info("%s: %s; trying %s", weight.source.file, [*reasons.values()][-1], source)
            try:
                file = self._from_source(weight, source)
            except (DownloadError, OSError) as error:
                reasons[source] = str(error)
                continue
            for failed in reasons:
                _unfinished_path(weight, failed).unlink(missing_ok=True)
            return file
        raise NoSourceError(reasons)

    def _from_source(self, weight: Weight, source: Source) -> WeightFile:
        if not source.hub and not source.url:
            raise DownloadError("it is not in the weight store")
        if is_offline():
            raise DownloadError("offline mode is on (HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE)")
        request = hub.request_for(source) if source.hub else Request(str(source.url))
        try:
            host = urlsplit(request.url).netloc
        except ValueError as error:
            raise DownloadError(f"that is not an address: {error}") from None
        if host in self._unreachable:
            raise DownloadError(self._unreachable[host])
        if _needs_hub_client(weight, source):
            return checked(hub.download_with_client(source), weight)
        try:
            return _download(weight, source, request)
        except UnreachableError as error:
            self._unreachable[host] = str(error)
            raise


def _needs_hub_client(weight: Weight, source: Source) -> bool:
    """Only the hub's client can cache a branch's file, or vouch for a file of unknown size."""
    in_cache = source.hub and source == weight.source and not source.archive_member
    return bool(in_cache) and _place_in_hub_cache(weight, source) is None


def _place_in_hub_cache(weight: Weight, source: Source) -> Path | None:
    """A mirror's bytes go to the store, because other programs trust the hub's cache to hold the hub's files."""
    if source != weight.source or source.archive_member or weight.size is None:
        return None
    return hub.place_in_cache(source)


def _unfinished_path(weight: Weight, source: Source) -> Path:
    """It lies beside the finished file's place, so that finishing copies nothing."""
    place = _place_in_hub_cache(weight, source)
    return (place.parent if place else weights_folder()) / f".{sha256_json([weight.sha256, source])}.partial"


def _download(weight: Weight, source: Source, request: Request) -> WeightFile:
    """An unfinished file stays for the next command. A finished one is kept only if it is right."""
    place, unfinished = _place_in_hub_cache(weight, source), _unfinished_path(weight, source)
    # Pieces of two versions must never pass as one file. A digest or a commit rules that out.
    resume = bool(weight.sha256 or place)
    size = None if source.archive_member else weight.size
    inherited = resume and unfinished.exists()
    try:
        transfer(request, unfinished, weight.source.file, size, resume)
        if source.archive_member:
            file = _keep_member(unfinished, source.archive_member, weight)
            unfinished.unlink()
            return file
        return _keep(unfinished, weight, place)
    except WrongBytesError:
        unfinished.unlink()
        if not inherited:
            raise
    finally:
        if unfinished.exists() and not (resume and unfinished.stat().st_size):
            unfinished.unlink()
    return _download(weight, source, request)  # The fault may have been in what an earlier command left.


def _keep(path: Path, weight: Weight, place: Path | None = None) -> WeightFile:
    digest = checked(path, weight).sha256
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return WeightFile(str(path.replace(place or weights_folder() / digest)), digest)


def _keep_member(path: Path, pattern: str, weight: Weight) -> WeightFile:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory(dir=path.parent) as folder:
            names = fnmatch.filter(archive.namelist(), pattern)
            if len(names) != 1:
                raise zipfile.BadZipFile(f"{len(names)} members match {pattern}")
            if (size := archive.getinfo(names[0]).file_size) > (weight.size or MAX_UNSTATED_BYTES):
                raise zipfile.BadZipFile(f"{names[0]} has {size:,} bytes")
            return _keep(Path(archive.extract(names[0], folder)), weight)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise WrongBytesError(f"the archive is not as expected: {error}") from None
