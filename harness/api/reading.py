"""What can be done with results, with no network loaded."""

import os
from collections.abc import Iterable
from pathlib import Path

from harness.attest.keys import trusted_keys
from harness.attest.result import Result
from harness.attest.verification import verify_inputs, verify_result
from harness.errors import InputError, VerificationError
from harness.inputs.roots import root_of
from harness.results.merge import merge_contents

StrPath = str | os.PathLike[str]  # A Result is one too.
Paths = StrPath | Iterable[StrPath]
Names = str | Iterable[str]


def as_list(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def as_names(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def verify(result: StrPath, *, trust: Paths = (), inputs: StrPath | None = None) -> Result:
    """The result, if a trusted key signed exactly this. `inputs` checks the videos too.

    A Result is checked again, with the trust that it was first opened with.
    """
    keys = trusted_keys(map(Path, as_list(trust)))
    verified = verify_result(Path(result), [*keys, result.signer] if isinstance(result, Result) else keys)
    if isinstance(result, Result) and verified.digest != result.digest:
        raise VerificationError(f"{result.path} has been replaced since this result was read")
    if inputs is not None:
        verify_inputs(verified, root_of(Path(inputs), verified.contents.inputs))
    return verified


def merge(results: Paths, output: StrPath, *, trust: Paths = (), overwrite: bool = False) -> Result:
    """Join results that share no row, and sign the whole with the user's key."""
    from harness.attest.output import claim_for_result

    parts = [verify(each, trust=trust) for each in as_list(results)]
    if not parts:
        raise InputError("name at least one result to merge")
    contents = merge_contents([(str(each.path), each.contents) for each in parts])
    with claim_for_result(Path(output), overwrite) as folder:
        return folder.write(contents)
