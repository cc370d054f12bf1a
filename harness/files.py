"""Digests, bounded reads and atomic writes."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, BinaryIO, TypeVar

import msgspec
import rfc8785

from harness.errors import InputError

MAX_DOCUMENT_BYTES = 256 << 20
Document = TypeVar("Document")
Sha256 = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$", max_length=64)]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of everything that is stored or sent between processes."""


def sha256_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_json(value: Any) -> str:
    """The digest of a value's canonical JSON (RFC 8785)."""
    return sha256_bytes(rfc8785.dumps(msgspec.to_builtins(value)))


def checksum_listing(digests: Mapping[str, str]) -> bytes:
    """What `sha256sum` prints for these paths, sorted by path."""
    lines = []
    for path in sorted(digests):
        escaped = path.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        marker = "\\" if escaped != path else ""
        lines.append(f"{marker}{digests[path]}  {escaped}\n")
    return "".join(lines).encode()


def parse_checksum_listing(listing: bytes) -> dict[str, str]:
    digests = {}
    for line in listing.decode().split("\n")[:-1]:
        digest, path = line.removeprefix("\\").split("  ", 1)
        digests[re.sub(r"\\(.)", lambda match: {"n": "\n", "r": "\r"}.get(match[1], match[1]), path)] = digest
    return digests


def pretty_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def is_inside(name: str) -> bool:
    """Whether a name from a stored list stays inside the folder that it is relative to."""
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name


def as_text(name: str) -> str:
    """A file's name as it can be stored: bytes that are not UTF-8 are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def check_size(path: Path, limit: int) -> None:
    """Raise OSError unless the path is a regular file of at most `limit` bytes."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file", str(path))
    if status.st_size > limit:
        raise OSError(0, f"its {status.st_size:,} bytes exceed the limit of {limit:,}", str(path))


def read_bounded(path: Path, limit: int) -> bytes:
    check_size(path, limit)
    return path.read_bytes()


def read_document(path: Path, kind: type[Document], what: str) -> Document:
    """A JSON file that a user may have edited. `what` completes "is not ..." in the error."""
    try:
        return msgspec.json.decode(read_bounded(path, MAX_DOCUMENT_BYTES).decode("utf-8-sig"), type=kind)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not {what}: {error}") from None


@contextmanager
def atomic_writer(path: Path, mode: int = 0o666, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole, or not at all. If it is `durable`, that holds after a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    with atomic_writer(path, mode) as file:
        file.write(content)


def write_new(path: Path, content: bytes) -> None:
    """For a file that a user names: it never replaces one that differs."""
    if os.path.lexists(path) and (not path.is_file() or path.read_bytes() != content):
        raise InputError(f"{path} exists; choose another name, or remove it")
    write_atomically(path, content)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def locate(folder: Path, name: str) -> Path:
    """The file as this system spells it: macOS and Windows write accents and separators differently."""
    portable = name.replace("\\", "/")
    spellings = (name, portable, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD")))
    return next((folder / each for each in spellings if os.path.exists(folder / each)), folder / name)  # noqa: PTH110


def video_root(videos: Path) -> Path:
    """The folder that video names are relative to."""
    if not videos.exists():
        raise InputError(f"{videos}: no such file or folder")
    return Path(os.path.abspath(videos if videos.is_dir() else videos.parent))  # noqa: PTH100
