"""Register a frozen protocol in the changelog beside its folder."""

import re
from pathlib import Path

from harness.errors import InputError
from harness.files import write_atomically
from harness.protocol.definition import ProtocolId
from harness.protocol.shipped import CHANGELOG, check_name, read_changelog, read_releases

_TABLE = "| Protocol | SHA-256 |\n|---|---|\n"


def require_entry(name: str, folder: Path) -> None:
    """The changelog in `folder` must have a section, with some text, under this name."""
    section = rf"^#+ +`?{re.escape(name)}`? *\n\s*[^#\s]"
    if not re.search(section, read_changelog(folder), re.MULTILINE):
        raise InputError(
            f"{folder / CHANGELOG} has no entry for {name}. Add the heading '## {name}', and under it what "
            "changed and how that moves scores."
        )


def register(protocol: ProtocolId, folder: Path) -> None:
    releases = read_releases(folder)
    check_name(protocol, releases)
    if protocol.name in releases:
        return
    text = read_changelog(folder)
    if _TABLE not in text:
        text = f"{text.rstrip()}\n\n## Released digests\n\n{_TABLE}"
    text = text.replace(_TABLE, f"{_TABLE}| `{protocol.name}` | `{protocol.digest}` |\n", 1)
    write_atomically(folder / CHANGELOG, text.encode(errors="surrogateescape"))
