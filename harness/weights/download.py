"""Bring a weight file from its source. The caller checks the digest."""

import fnmatch
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from harness.locations import weights_folder
from harness.protocol.definition import Source

TIMEOUT_SECONDS = 30
MAX_ARCHIVE_BYTES = 8 << 30


class DownloadError(Exception):
    pass


def in_hub_cache(source: Source) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(str(source.hub), source.file, revision=source.revision)
    return Path(found) if isinstance(found, str) else None


def from_hub(source: Source, again: bool) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(str(source.hub), source.file, revision=source.revision, force_download=again)
    except Exception as error:  # the hub client raises its own, its HTTP library's and the system's errors
        raise DownloadError(_first_line(error.__cause__ or error)) from None
    return Path(path)


@contextmanager
def from_address(source: Source, size: int | None) -> Iterator[BinaryIO]:
    """The file, or the archive's member, open for reading."""
    if not source.url:
        raise DownloadError("it is not in the weight store")
    weights_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=weights_folder()) as file:
        limit = MAX_ARCHIVE_BYTES if source.archive_member or size is None else size
        _download(source.url, file, source.file, limit)
        file.seek(0)
        if not source.archive_member:
            yield file
            return
        try:
            with zipfile.ZipFile(file) as archive:
                names = fnmatch.filter(archive.namelist(), source.archive_member)
                if len(names) != 1:
                    raise zipfile.BadZipFile(f"{len(names)} members match {source.archive_member}")
                with archive.open(names[0]) as member:
                    yield cast(BinaryIO, member)
        except zipfile.BadZipFile as error:
            raise DownloadError(f"the archive is not as expected: {error}") from None


def _download(url: str, file: BinaryIO, label: str, limit: int) -> None:
    import httpx
    from tqdm import tqdm

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            total = int(response.headers.get("content-length", 0)) or None
            with tqdm(desc=label, total=total, unit="B", unit_scale=True) as progress:
                for chunk in response.iter_bytes():
                    progress.update(file.write(chunk))
                    if file.tell() > limit:
                        raise DownloadError(f"the server sent more than the expected {limit:,} bytes")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise DownloadError(_first_line(error)) from None


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
