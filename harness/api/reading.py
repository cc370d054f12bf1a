"""What can be done with results, with no network loaded."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.attest.keys import trusted_keys
from harness.attest.result import Result
from harness.attest.verification import verify_inputs, verify_result
from harness.files import video_root
from harness.results.compare import Comparison, compare_contents
from harness.results.merge import merge_contents

StrPath = str | os.PathLike[str]
Paths = StrPath | Sequence[StrPath]


def as_list(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def verify(result: StrPath, *, trust: Paths = (), inputs: StrPath | None = None) -> Result:
    """The result, if a trusted key signed exactly this. `inputs` checks the videos too."""
    verified = verify_result(Path(result), trusted_keys(map(Path, as_list(trust))))
    if inputs is not None:
        verify_inputs(verified, video_root(Path(inputs)))
    return verified


def merge(results: Sequence[StrPath], output: StrPath, *, trust: Paths = ()) -> Result:
    """Join results that share no row, and sign the whole with the user's key."""
    from harness.attest.output import claim

    contents = merge_contents([(str(path), verify(path, trust=trust).contents) for path in results])
    with claim(Path(output)) as folder:
        folder.check_run(contents.ids, contents.model, contents.cases, None)
        return folder.write_result(contents)


def compare(first: StrPath, second: StrPath, *, trust: Paths = ()) -> Comparison:
    """Paired differences, second minus first."""
    return compare_contents(*((str(path), verify(path, trust=trust).contents) for path in (first, second)))
