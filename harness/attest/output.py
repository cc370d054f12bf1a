"""Write a result into a folder without ever replacing one that holds more."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.attest.folder import ClaimedFolder, claim
from harness.attest.keys import own_key, trusted_keys
from harness.attest.result import MANIFEST, REPORT, Result, signed_files
from harness.attest.signing import unchanged_subjects
from harness.attest.verification import verify_result
from harness.errors import InputError, RefusedError, VerificationError
from harness.files import pretty_json, read_document, write_atomically
from harness.pages.video_address import private_link, public_address
from harness.protocol.definition import ProtocolId
from harness.protocol.guard import refuse_mixing
from harness.results.contents import Contents, require_same_protocols
from harness.results.extending import extended, why_not_kept
from harness.results.losses import lost_inputs, lost_scores
from harness.results.manifest import Model, Shard
from harness.results.rows import CaseRecord

log = logging.getLogger(__name__)
_WAYS_OUT = "choose another folder, or replace it with --overwrite"


class ResultFolder:
    """`earlier` is the result that the folder holds, unless there is none or it is to be overwritten."""

    def __init__(self, folder: ClaimedFolder, overwrite: bool) -> None:
        self._folder, self._path, self._overwrite = folder, folder.path, overwrite
        self._ours: list[str] = []
        self.earlier: Contents | None = None
        if not (self._path / MANIFEST).exists():
            folder.require_empty()
        elif overwrite:
            self._ours = [*unchanged_subjects(self._path / MANIFEST), MANIFEST]
        else:
            try:
                result = verify_result(self._path, trusted_keys())
            except VerificationError as error:
                raise InputError(f"{self._path} holds another result; {_WAYS_OUT}. ({error})") from None
            self._ours, self.earlier = [*result.files, MANIFEST], result.contents

    def check_run(
        self, ids: Mapping[str, ProtocolId], model: Model, cases: Sequence[CaseRecord], shard: Shard | None
    ) -> None:
        """Allow a run here only if it resumes or extends what the folder holds. It needs no scores."""
        if self._folder.note.exists() and not self._overwrite:
            begun = read_document(self._folder.note, dict[str, ProtocolId], "a list of protocols")
            refuse_mixing("resume", [(f"the unfinished run in {self._path}", begun), ("this run", ids)])
        if not self.earlier:
            return
        refuse_mixing("resume", [(str(self._path), self.earlier.guarded_ids), ("this run", ids)])
        if loss := lost_inputs(self.earlier, model, cases, shard):
            raise InputError(f"{self._path} holds another result ({loss}); {_WAYS_OUT}")
        kept = [name for name in self.earlier.protocols if name not in ids]
        if cause := why_not_kept(self.earlier, kept, cases):
            raise InputError(
                f"{self._path} holds {', '.join(kept)} on other cases: {cause}. Score those metrics too, {_WAYS_OUT}"
            )

    def begin(self, ids: Mapping[str, ProtocolId]) -> None:
        """From now on, only these protocols may resume here."""
        write_atomically(self._folder.note, pretty_json(ids))

    def write(self, contents: Contents, videos: Path | None = None) -> Result:
        """`videos` is the folder from which the report may play them."""
        self.check_run(contents.guarded_ids, contents.model, contents.cases, contents.shard)
        if self.earlier:
            require_same_protocols("resume", [(str(self._path), self.earlier), ("this run", contents)])
            contents = replace(extended(self.earlier, contents), frames=self.earlier.frames | contents.frames)
            if loss := lost_scores(self.earlier, contents):
                self._folder.note.unlink(missing_ok=True)
                raise RefusedError(
                    f"{self._path} was left as it is, because {loss}. To keep this run, {_WAYS_OUT}"
                )
        address = public_address(self._path, videos, contents.model.name) if videos else None
        self._folder.write(signed_files(contents, video_address=address), self._ours)
        if videos and not address:
            log.info(
                "this link to the report plays the videos too: %s", private_link(self._path / REPORT, videos)
            )
        return verify_result(self._path, [own_key()])


@contextmanager
def claim_for_result(path: Path, overwrite: bool = False) -> Iterator[ResultFolder]:
    with claim(path) as folder:
        yield ResultFolder(folder, overwrite)
