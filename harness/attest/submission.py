"""A verified result as the archive that is sent to a board, or offered by one."""

from dataclasses import replace

from harness.attest.archive import pack, unpacked
from harness.attest.keys import own_key
from harness.attest.result import MANIFEST, Result, signed_files
from harness.errors import InputError


def archive_of(result: Result) -> bytes:
    """It holds the signed files and no others."""
    with unpacked(result.path, MANIFEST) as folder:
        return pack({name: (folder / name).read_bytes() for name in (*result.files, MANIFEST)})


def archive_without_frames(result: Result) -> bytes:
    """The signature covers the pictures, so only the result's own signer can take them out."""
    contents = result.contents
    if not contents.frames and not contents.overlays:
        return archive_of(result)
    if result.signer.keyid != own_key().keyid:
        raise InputError(
            f"{result.path} is signed by {result.signer.name}, and only that key can sign it again without frames"
        )
    return pack(signed_files(replace(contents, frames={}, overlays={}), created=result.manifest.created))
