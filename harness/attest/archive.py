"""A submission: one result in a ZIP file. Reading one trusts nothing in it."""

import io
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from harness.errors import UnavailableError, VerificationError, raise_if_machine_fault
from harness.files import is_inside

MAX_MEMBERS = 200_000
MAX_UNPACKED_BYTES = 2 << 30
MAX_EXPANSION = 200  # times the archive's size; rows compress by about 10
_ALWAYS_ALLOWED_BYTES = 16 << 20


def pack(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same archive."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        for name in sorted(files):
            zipped.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED)
    return file.getvalue()


@contextmanager
def unpacked(path: Path, marker: str) -> Iterator[Path]:
    """A folder as it is, or an archive's files in a temporary one: there, the folder that holds `marker`."""
    if path.is_dir():
        yield path
        return
    try:
        scratch = tempfile.TemporaryDirectory(prefix="harness-archive-")
    except OSError as error:
        raise UnavailableError(f"this machine has no temporary folder for {path}: {error.strerror}") from None
    with scratch as folder:
        try:
            with zipfile.ZipFile(path) as zipped:
                members = zipped.infolist()
                for member in members:  # Some Windows tools write their own separator.
                    member.filename = member.filename.replace("\\", "/")
                _check_members(members, path.stat().st_size)
                zipped.extractall(folder, members)  # it stops each member at its declared size
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
            raise_if_machine_fault(error, f"unpack {path} in its temporary folder")
            cause = getattr(error, "strerror", None) or error
            raise VerificationError(
                f"it is neither a result's folder nor a sound ZIP archive ({cause})"
            ) from None
        yield _folder_with(marker, Path(folder))


def _folder_with(marker: str, root: Path) -> Path:
    """People zip a result with its folder."""
    if (root / marker).exists():
        return root
    found = list(root.rglob(marker))
    if len(found) > 1:
        raise VerificationError(f"the archive holds {len(found)} results; give each an archive of its own")
    return found[0].parent if found else root


def _check_members(members: list[zipfile.ZipInfo], archive_bytes: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive_bytes))
    if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > limit:
        raise VerificationError(f"the archive unpacks to more than {limit:,} bytes or {MAX_MEMBERS:,} files")
    if len({PurePosixPath(member.filename) for member in members}) < len(members):
        raise VerificationError("the archive holds a name twice")
    for member in members:
        if not is_inside(member.filename) or len(PurePosixPath(member.filename).parts) > 16:
            raise VerificationError(f"the archive's member {member.filename!r} would lie outside it")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise VerificationError(f"the archive's member {member.filename!r} is a link or a device")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise VerificationError(
                f"the archive's member {member.filename!r} is neither stored nor deflated"
            )
