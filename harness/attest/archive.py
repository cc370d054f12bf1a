"""A submission: one result in a ZIP file. Reading one trusts nothing in it."""

import io
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from harness.errors import VerificationError

MAX_MEMBERS = 200_000
MAX_UNPACKED_BYTES = 2 << 30
MAX_EXPANSION = 200  # times the archive's size; rows compress by about 10
_ALWAYS_ALLOWED_BYTES = 16 << 20


def pack(folder: Path, names: Iterable[str]) -> bytes:
    """The same files always give the same archive."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        for name in sorted(names):
            zipped.writestr(zipfile.ZipInfo(name), (folder / name).read_bytes(), zipfile.ZIP_DEFLATED)
    return file.getvalue()


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A folder as it is, or an archive's files in a temporary one."""
    if path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="harness-archive-") as folder:
        try:
            with zipfile.ZipFile(path) as zipped:
                _check_members(zipped.infolist(), path.stat().st_size)
                zipped.extractall(folder)  # it stops each member at its declared size
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
            raise VerificationError(
                f"it is neither a result's folder nor a sound ZIP archive ({error})"
            ) from None
        yield Path(folder)


def _check_members(members: list[zipfile.ZipInfo], archive_bytes: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive_bytes))
    if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > limit:
        raise VerificationError(f"the archive unpacks to more than {limit:,} bytes or {MAX_MEMBERS:,} files")
    if len({PurePosixPath(member.filename) for member in members}) < len(members):
        raise VerificationError("the archive holds a name twice")
    for member in members:
        name = PurePosixPath(member.filename)
        if (
            not name.parts
            or name.is_absolute()
            or ".." in name.parts
            or "\\" in member.filename
            or len(name.parts) > 16
        ):
            raise VerificationError(f"the archive's member {member.filename!r} would lie outside it")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise VerificationError(f"the archive's member {member.filename!r} is a link or a device")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise VerificationError(
                f"the archive's member {member.filename!r} is neither stored nor deflated"
            )
