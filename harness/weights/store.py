"""Weights are found by digest: in the store, or in the hub's own cache."""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, Literal

from harness.errors import InputError, UnavailableError
from harness.files import Record, atomic_writer, sha256_file
from harness.locations import weights_folder
from harness.protocol.definition import Weight
from harness.protocol.folder import Protocol
from harness.weights import download

State = Literal["present", "damaged", "absent"]


class WeightFile(Record, frozen=True):
    """A file whose digest has been checked."""

    path: str
    sha256: str


class Holding(Record, frozen=True):
    weight: Weight
    state: State
    protocols: list[str]


def obtain(weight: Weight) -> WeightFile:
    """The checked file, downloaded if need be. A draft's weight is whatever its source gives."""
    damaged = []
    for path in _local_copies(weight):
        digest = sha256_file(path)
        if weight.sha256 in (None, digest):
            return WeightFile(str(path), digest)
        damaged.append(path)
    try:
        if weight.source.hub:
            path = download.from_hub(weight.source, again=_hub_copy(weight) in damaged)
            digest = sha256_file(path)
            _require_digest(digest, weight.sha256)
            return WeightFile(str(path), digest)
        with download.from_address(weight.source, weight.size) as stream:
            return _store(stream, weight.sha256)
    except download.DownloadError as error:
        raise UnavailableError(_how_to_import(weight, error, damaged)) from None


def obtain_all(weights: Sequence[Weight]) -> list[WeightFile]:
    """Each distinct file is checked once, and one error names all that cannot be had."""
    files, failures = {}, []
    for identity, weight in {_identity(weight): weight for weight in weights}.items():
        try:
            files[identity] = obtain(weight)
        except UnavailableError as error:
            failures.append(str(error))
    if failures:
        raise UnavailableError("\n".join(failures))
    return [files[_identity(weight)] for weight in weights]


def inventory(protocols: Iterable[Protocol]) -> list[Holding]:
    """Each distinct weight of these protocols, and whether it is here."""
    holdings: dict[object, Holding] = {}
    for protocol in protocols:
        for weight in protocol.definition.weights.values():
            if _identity(weight) not in holdings:
                holdings[_identity(weight)] = Holding(weight, _state(weight), [])
            holdings[_identity(weight)].protocols.append(protocol.name)
    return list(holdings.values())


def _identity(weight: Weight) -> object:
    return weight.sha256 or weight.source


def _state(weight: Weight) -> State:
    copies = _local_copies(weight)
    if any(weight.sha256 in (None, sha256_file(path)) for path in copies):
        return "present"
    return "damaged" if copies else "absent"


def import_file(path: Path, known: Iterable[Weight]) -> Weight:
    """Copy a file into the store if its digest is that of a known weight."""
    digest = sha256_file(path)
    weight = next((weight for weight in known if weight.sha256 == digest), None)
    if weight is None:
        raise InputError(
            f"{path}: no protocol pins its SHA-256, {digest}. It may be damaged or another version. "
            "For a derived protocol's weight, add -p FOLDER; to use a new file, see `harness protocol new`."
        )
    with path.open("rb") as stream:
        try:
            _store(stream, digest)
        except download.DownloadError:
            raise InputError(f"{path} changed while it was being imported") from None
    return weight


def _local_copies(weight: Weight) -> list[Path]:
    stored = weights_folder() / weight.sha256 if weight.sha256 else None
    return [path for path in (stored, _hub_copy(weight)) if path and path.is_file()]


def _hub_copy(weight: Weight) -> Path | None:
    return download.in_hub_cache(weight.source) if weight.source.hub else None


def _store(stream: BinaryIO, expected: str | None) -> WeightFile:
    digest = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    _require_digest(digest, expected)
    stream.seek(0)
    with atomic_writer(weights_folder() / digest) as file:
        shutil.copyfileobj(stream, file)
    return WeightFile(str(weights_folder() / digest), digest)


def _require_digest(found: str, expected: str | None) -> None:
    if expected not in (None, found):
        raise download.DownloadError(f"what arrived has SHA-256 {found}")


def _how_to_import(weight: Weight, cause: Exception, damaged: list[Path]) -> str:
    lines = [f"cannot get the weight file {weight.source.file}: {cause}", f"  from:    {weight.source}"]
    lines += [f"  sha256:  {weight.sha256}"] if weight.sha256 else []
    lines += [f"  damaged: {path}" for path in damaged]
    if weight.sha256:
        lines.append(f"  Get it on another machine, then run: harness weights import {weight.source.file}")
        lines.append("  (add -p FOLDER if the protocol is not a shipped one)")
    else:
        lines.append(
            "  This draft has no digest to recognise it by. Get it on another machine, then pin it with:"
        )
        lines.append(f"  harness protocol new NAME --from PROTOCOL --weight ROLE={weight.source.file} -o DIR")
    return "\n".join(lines)
