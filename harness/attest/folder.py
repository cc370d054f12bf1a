"""Write a set of files into a folder: all of them or none, and never over a file that is not ours."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.files import Record, is_inside, pretty_json, read_document, write_atomically

_UNFINISHED = ".unfinished"  # It holds the lock, a note on the run under way, and files not yet in place.


class _Journal(Record, frozen=True):
    """Once it is written, the new files are all there, and whoever claims the folder next moves them in."""

    install: list[str]
    remove: list[str]

    def __post_init__(self) -> None:
        if not self.install or not all(map(is_inside, [*self.install, *self.remove])):
            raise ValueError("it names no file, or one outside the folder")


class ClaimedFolder:
    """A folder that this process alone may write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.note = path / _UNFINISHED / "protocols.json"  # While it exists, the folder stays unfinished.
        self._journal = path / _UNFINISHED / "journal.json"
        self._staged = path / _UNFINISHED / "files"

    def require_empty(self) -> None:
        if any(not path.name.startswith(".") for path in self.path.iterdir()):
            raise InputError(f"{self.path} is not empty; choose another folder")

    def write(self, files: Mapping[str, bytes], ours: Collection[str] = ()) -> None:
        """`ours` are the files that an earlier command wrote here. No other file is replaced or removed.

        The last file is the signed one. It goes first and comes back last, so no mixture ever verifies.
        """
        for name, content in files.items():
            if name not in ours:
                self._require_free(self.path / name, content)
        shutil.rmtree(self._staged, ignore_errors=True)
        try:
            for name, content in files.items():
                write_atomically(self._staged / name, content)
            write_atomically(self._journal, pretty_json(_Journal(list(files), sorted({*ours} - {*files}))))
        except OSError:
            shutil.rmtree(self._staged, ignore_errors=True)
            raise
        self.finish_writing()

    def finish_writing(self) -> None:
        if not self._journal.exists():
            return
        journal = read_document(self._journal, _Journal, "a list of files to move in")
        if (self._staged / journal.install[-1]).exists():
            for name in (journal.install[-1], *journal.remove):
                self._remove(name)
        for name in journal.install:
            if (self._staged / name).exists():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self._staged / name).replace(self.path / name)
        self.note.unlink(missing_ok=True)
        self._journal.unlink()

    @property
    def is_unfinished(self) -> bool:
        return self.note.exists() or self._journal.exists()

    def _require_free(self, path: Path, content: bytes) -> None:
        in_the_way = next(each for each in (path, *path.parents) if os.path.lexists(each))
        if not (
            in_the_way.is_dir() if in_the_way != path else path.is_file() and path.read_bytes() == content
        ):
            raise InputError(f"{in_the_way} is in the way, and the harness did not write it; move it away")

    def _remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):  # A folder that holds anything else stays.
            for parent in Path(name).parents[:-1]:
                (self.path / parent).rmdir()


@contextmanager
def claim(path: Path) -> Iterator[ClaimedFolder]:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; the output is a folder")
    existed, work, folder = path.exists(), path / _UNFINISHED, ClaimedFolder(path)
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is writing to {path}") from None
    try:
        folder.finish_writing()
        yield folder
    finally:
        idle = not folder.is_unfinished
        if idle:
            shutil.rmtree(work, ignore_errors=True)
        lock.release()
        for leftover in [work] * idle + [path] * (not existed):
            with suppress(OSError):
                leftover.rmdir()
