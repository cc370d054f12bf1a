"""The protocols that come with the harness, and the digests under which they were released."""

import re
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Literal

from harness.errors import InputError, ProtocolMismatchError
from harness.files import Record
from harness.locations import shipped
from harness.protocol.definition import ProtocolId
from harness.protocol.folder import DEFINITION_FILE, Protocol, read_protocol
from harness.protocol.inclusion import as_included

Standing = Literal["released", "not released", "draft"]
CHANGELOG = "CHANGELOG.md"
_RELEASE = re.compile(r"^\| `(?P<name>[^`]+)` \| `(?P<digest>[0-9a-f]{64})` \|$", re.MULTILINE)


def read_releases(folder: Path) -> dict[str, str]:
    """Name to digest, from the table in the changelog of a folder of protocols."""
    return dict(_RELEASE.findall(read_changelog(folder)))


def read_changelog(folder: Path) -> str:
    path = folder / CHANGELOG
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape") if path.is_file() else ""


@cache
def released_digests() -> dict[str, str]:
    return read_releases(shipped("protocols"))


@cache
def shipped_protocols() -> list[Protocol]:
    return [load_protocol(name) for name in sorted(released_digests())]


def load_protocol(reference: str | PathLike[str]) -> Protocol:
    """A shipped name, a folder, or a name that an installed package registers. No code is imported."""
    if isinstance(reference, str) and reference in released_digests():
        protocol = read_protocol(shipped("protocols") / reference, is_shipped=True)
        check_name(ProtocolId(reference, protocol.digest))
    elif Path(reference).is_dir():
        protocol = read_protocol(Path(reference))
        check_name(
            protocol.id, read_releases(Path(reference).resolve().parent)
        )  # a folder that its owner froze
    else:
        protocol = _installed_protocol(str(reference))
    check_name(protocol.id)
    return protocol


def _installed_protocol(name: str) -> Protocol:
    from harness.providers import find_offer, offers  # this would slow every command that reads a result

    if (offer := find_offer("protocols", name)) is None:
        names = ", ".join(sorted({*released_digests(), *offers("protocols")}))
        raise InputError(f"{name} is neither a folder nor a shipped or installed protocol ({names})")
    protocol = read_protocol(offer.folder() / name)
    if protocol.name != name:
        raise InputError(f"the package {offer.package} registers the protocol {protocol.name} as {name}")
    check_name(protocol.id, read_releases(offer.folder()))
    return protocol


def load_with_included(reference: str | PathLike[str]) -> list[Protocol]:
    """The protocol, and then those that it includes. Each is found in a folder beside it, or else by name."""
    protocol = load_protocol(reference)
    found = [protocol]
    for wanted in protocol.definition.includes:
        beside = Path(reference).resolve().parent / wanted.name
        place = beside if Path(reference).is_dir() and beside.is_dir() else wanted.name
        if (actual := load_protocol(place).id) != wanted:
            raise ProtocolMismatchError(f"{protocol.name} includes {wanted}, but what is here is {actual}")
        found += load_with_included(place)
    direct = [each for each in found if each is protocol or each.id in protocol.definition.includes]
    known = {name for each in direct for name in (*each.metrics, *each.definition.totals)}
    for name, terms in protocol.definition.totals.items():
        if unknown := set(terms) - known:
            raise InputError(
                f"{reference}: total {name} uses undeclared metrics: {', '.join(sorted(unknown))}"
            )
    if unknown := set(protocol.definition.included_apply_to) - (known - set(protocol.metrics)):
        raise InputError(f"{reference}: no included protocol has the metrics {', '.join(sorted(unknown))}")
    return as_included(found)


def check_name(protocol: ProtocolId, more_releases: dict[str, str] | None = None) -> None:
    """Refuse other content under a released name."""
    released = ((more_releases or {}) | released_digests()).get(protocol.name, protocol.digest)
    if released != protocol.digest:
        raise ProtocolMismatchError(
            f"{protocol} bears the name of the released {ProtocolId(protocol.name, released)} with other "
            f"content. Give it its own name: harness protocol new NAME --from {protocol.name} -o DIR"
        )


def standing(protocol: Protocol) -> Standing:
    if protocol.is_draft:
        return "draft"
    return "released" if released_digests().get(protocol.name) == protocol.digest else "not released"


def successor(protocol: Protocol) -> Protocol | None:
    """The newer folder names the older, since a released folder never changes."""
    return _successors().get(protocol.name)


@cache
def _successors() -> dict[str | None, Protocol]:
    """Every run asks for these, so a definition that lacks the key is not parsed."""
    texts = {
        name: (shipped("protocols") / name / DEFINITION_FILE).read_bytes() for name in released_digests()
    }
    newer = (load_protocol(name) for name, text in texts.items() if b"supersedes" in text)
    return {each.definition.supersedes: each for each in newer}


class Overview(Record, frozen=True):
    name: str
    digest: str
    title: str
    status: Standing
    superseded_by: str | None
    metrics: list[str]

    def describe_standing(self) -> str:
        return f"superseded by {self.superseded_by}" if self.superseded_by else self.status


def overview(protocol: Protocol) -> Overview:
    newer = successor(protocol)
    title, metrics = protocol.definition.title, list(protocol.metrics)
    return Overview(
        protocol.name, protocol.digest, title, standing(protocol), newer.name if newer else None, metrics
    )
