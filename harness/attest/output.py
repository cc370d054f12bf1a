"""Write into an output folder without ever losing another result or leaving half of a signed one."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from harness.attest.keys import own_key, trusted_keys
from harness.attest.result import MANIFEST, Result, signed_files
from harness.attest.verification import verify_result
from harness.errors import InputError, VerificationError
from harness.files import pretty_json, read_document, write_atomically
from harness.protocol.definition import ProtocolId
from harness.protocol.guard import refuse_mixing
from harness.results.contents import Contents
from harness.results.manifest import Model, Shard
from harness.results.rows import CaseRecord

_UNFINISHED = ".unfinished"  # the lock, the protocols of the run under way, and files not yet in place
_PROTOCOLS = "protocols.json"
_INSTALLING = "installing"


class Output:
    """A folder that this process alone may write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._work = folder / _UNFINISHED

    def check_run(
        self, ids: Mapping[str, ProtocolId], model: Model, cases: Sequence[CaseRecord], shard: Shard | None
    ) -> None:
        """Allow a run here only if it resumes or extends what the folder holds."""
        if (self._work / _PROTOCOLS).exists():
            earlier = read_document(self._work / _PROTOCOLS, dict[str, ProtocolId], "a list of protocols")
            refuse_mixing("resume", [(f"the unfinished run in {self.folder}", earlier), ("this run", ids)])
        if not (self.folder / MANIFEST).exists():
            return self.require_empty()
        try:
            old = verify_result(self.folder, trusted_keys()).contents
        except VerificationError as error:
            raise InputError(
                f"{self.folder} holds another result; choose another folder. ({error})"
            ) from None
        refuse_mixing("resume", [(str(self.folder), old.ids), ("this run", ids)])
        if loss := _loss(old, ids, model, cases, shard):
            raise InputError(
                f"{self.folder} holds another result ({loss}); choose another folder, or remove it"
            )

    def require_empty(self) -> None:
        if (self._work / _INSTALLING).exists():
            return  # what is here was left by a run that was killed while it moved its files in
        if any(not path.name.startswith(".") for path in self.folder.iterdir()):
            raise InputError(f"{self.folder} is not empty; choose another folder")

    def begin(self, ids: Mapping[str, ProtocolId]) -> None:
        """From now on, only these protocols may resume here."""
        write_atomically(self._work / _PROTOCOLS, pretty_json(ids))

    def write_result(self, contents: Contents) -> Result:
        self.write(signed_files(contents))
        return verify_result(self.folder, [own_key()])

    def write(self, files: Mapping[str, bytes]) -> None:
        """The last file is the signed one: it goes first and comes back last, so no mixture ever verifies."""
        staged = self._work / "files"
        shutil.rmtree(staged, ignore_errors=True)
        try:
            for name, content in files.items():
                write_atomically(staged / name, content)
        except OSError:
            shutil.rmtree(staged, ignore_errors=True)
            raise
        (self._work / _INSTALLING).touch()
        entries = list(dict.fromkeys(name.partition("/")[0] for name in files))
        (self.folder / entries[-1]).unlink(missing_ok=True)
        for name in entries:
            if (self.folder / name).is_dir():
                (self.folder / name).rename(staged / f".old-{name}")
            (staged / name).replace(self.folder / name)
        shutil.rmtree(staged)
        (self._work / _INSTALLING).unlink()
        (self._work / _PROTOCOLS).unlink(missing_ok=True)


@contextmanager
def claim(folder: Path) -> Iterator[Output]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; the output is a folder")
    existed, work = folder.exists(), folder / _UNFINISHED
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is writing to {folder}") from None
    try:
        yield Output(folder)
    finally:
        idle = not any((work / name).exists() for name in (_PROTOCOLS, _INSTALLING))
        if idle:
            shutil.rmtree(work, ignore_errors=True)
        lock.release()
        for leftover in [work] * idle + [folder] * (not existed):
            with suppress(OSError):
                leftover.rmdir()


def _loss(
    old: Contents,
    ids: Mapping[str, ProtocolId],
    model: Model,
    cases: Sequence[CaseRecord],
    shard: Shard | None,
) -> str | None:
    """What the old result has that the new run would not compute again."""
    if old.model != model:
        return (
            f"of the model {old.model.name}"
            if old.model.name != model.name
            else "with other generation settings"
        )
    if old.shard != shard:
        return "of another shard"
    if dropped := [metric for metric in old.ids if metric not in ids]:
        return f"with {', '.join(dropped)}"
    scored = {row.sample_id for row in old.rows if row.status == "ok"}
    new = {case.sample_id: case for case in cases}
    for case in (case for case in old.cases if case.sample_id in scored):
        if case.sample_id not in new:
            return f"with the case {case.sample_id}"
        if (
            not case.inputs.items() <= new[case.sample_id].inputs.items()
            or case.fps != new[case.sample_id].fps
        ):
            return f"with other inputs for {case.sample_id}"
    return None
