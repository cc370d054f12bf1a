"""Weights are found by digest: in the store, or in the hub's own cache. What is in neither is downloaded."""

import logging
import math
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from harness.errors import InputError, UnavailableError
from harness.files import Record, atomic_writer, sha256_file, sha256_json, write_atomically
from harness.locations import weights_folder
from harness.protocol.definition import Source, Weight
from harness.protocol.folder import Protocol
from harness.weights import hub
from harness.weights.download import Downloader, NoSourceError, WrongBytesError, checked, is_offline, lock_for
from harness.weights.download import WeightFile as WeightFile
from harness.weights.recorded import completed

log = logging.getLogger(__name__)
LARGE_DOWNLOAD_BYTES = 10**9
State = Literal["present", "damaged", "absent"]
Identity = str | Source


class Holding(Record, frozen=True):
    weight: Weight
    state: State
    protocols: list[str]


class MissingFilesError(UnavailableError):
    """`messages` says, for each file that cannot be had, why not and what to do."""

    def __init__(self, messages: dict[Identity, str]) -> None:
        super().__init__("\n".join(messages.values()))
        self.messages = messages

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A cluster's worker sends its errors to the runner by pickling them."""
        return type(self), (self.messages,)


def identity(weight: Weight) -> Identity:
    """Weights with the same identity are the same file."""
    weight = completed(weight)
    return weight.sha256 or weight.source


def obtain(weight: Weight) -> WeightFile:
    """The checked file, downloaded if need be. A weight with no known digest is whatever its source gives."""
    return obtain_all([weight])[0]


def obtain_all(weights: Sequence[Weight]) -> list[WeightFile]:
    """Each distinct file is checked once, and one error names all that cannot be had."""
    distinct = {identity(weight): completed(weight) for weight in weights}
    files = {key: file for key, weight in distinct.items() if (file := _sound_copy(weight))}
    wanted = {key: weight for key, weight in distinct.items() if key not in files}
    _state_size([weight for weight in wanted.values() if weight.source.hub or weight.source.url])
    downloader, messages = Downloader(), {}
    for key, weight in wanted.items():
        try:
            files[key] = _download_once(weight, downloader)
        except NoSourceError as error:
            messages[key] = _how_to_import(weight, error.reasons)
    if messages:
        raise MissingFilesError(messages)
    return [files[identity(weight)] for weight in weights]


def seems_present(weight: Weight) -> bool:
    """Whether a copy of the right size is here. This is quick, because it reads no file."""
    weight = completed(weight)
    return any(weight.size in (None, path.stat().st_size) for path in _local_copies(weight))


def inventory(protocols: Iterable[Protocol]) -> list[Holding]:
    """Each distinct weight of these protocols, and whether it is here."""
    holdings: dict[Identity, Holding] = {}
    for protocol in protocols:
        for weight in protocol.definition.weights.values():
            if (key := identity(weight)) not in holdings:
                holdings[key] = Holding(completed(weight), _state(completed(weight)), [])
            if protocol.name not in holdings[key].protocols:
                holdings[key].protocols.append(protocol.name)
    return list(holdings.values())


def import_file(path: Path, known: Iterable[Weight]) -> Weight:
    """Copy a file into the store if its digest is that of a known weight."""
    digest = sha256_file(path)
    weight = next((weight for weight in known if identity(weight) == digest), None)
    if weight is None:
        raise InputError(
            f"{path}: no protocol pins its SHA-256, {digest}. It may be damaged or another version. "
            "For a derived protocol's weight, add -p FOLDER; to use a new file, see `harness protocol new`."
        )
    with path.open("rb") as original, atomic_writer(weights_folder() / digest) as copy:
        shutil.copyfileobj(original, copy)
        if sha256_file(path) != digest:
            raise InputError(f"{path} changed while it was being imported")
    return weight


def _download_once(weight: Weight, downloader: Downloader) -> WeightFile:
    try:
        with lock_for(weight):
            # Another job may have fetched the file while this one waited for the lock.
            file = _sound_copy(weight) or downloader.download(weight)
            if not weight.sha256 and not weight.source.hub:
                write_atomically(_receipt(weight.source), file.sha256.encode())
            return file
    except OSError as error:
        raise NoSourceError({weight.source: str(error)}) from None


def _state_size(weights: Sequence[Weight]) -> None:
    """This asks nothing, so that a batch job goes on."""
    if not weights or is_offline():
        return
    total = sum(weight.size or 0 for weight in weights)
    large = total >= LARGE_DOWNLOAD_BYTES
    amounts = [f"{total / 1e9:.1f} GB" if large else f"{math.ceil(total / 1e6)} MB"] if total else []
    if unknown := sum(weight.size is None for weight in weights):
        amounts.append(f"{unknown} of unknown size")
    folders = sorted({str(hub.cache_folder() if each.source.hub else weights_folder()) for each in weights})
    log.log(
        logging.WARNING if large else logging.INFO,
        "downloading %s (%s) into %s",
        "1 file" if len(weights) == 1 else f"{len(weights)} files",
        ", and ".join(amounts),
        " and ".join(folders),
    )


def _state(weight: Weight) -> State:
    # Without a digest, reading the file would tell nothing that its size does not.
    if _sound_copy(weight) if weight.sha256 else seems_present(weight):
        return "present"
    return "damaged" if _local_copies(weight) else "absent"


def _receipt(source: Source) -> Path:
    """This file holds the digest of what an address gave for a weight that pins none."""
    return weights_folder() / f"{sha256_json(source)}.receipt"


def _expected_digest(weight: Weight) -> str | None:
    receipt = _receipt(weight.source)
    return weight.sha256 or (receipt.read_text() if receipt.is_file() else None)


def _sound_copy(weight: Weight) -> WeightFile | None:
    for path in _local_copies(weight):
        with suppress(WrongBytesError):
            return checked(path, replace(weight, sha256=_expected_digest(weight)))
    return None


def _local_copies(weight: Weight) -> list[Path]:
    stored = weights_folder() / digest if (digest := _expected_digest(weight)) else None
    cached = hub.cached_copy(weight.source) if weight.source.hub else None
    return [path for path in (stored, cached) if path and path.is_file()]


def _how_to_import(weight: Weight, reasons: dict[Source, str]) -> str:
    name = weight.source.file
    lines = [f"cannot get the weight file {name}"]
    for source, reason in reasons.items():
        lines += [f"  from:    {source}", f"           {reason}"]
    lines += [f"  sha256:  {weight.sha256}"] if weight.sha256 else []
    lines += [f"  damaged: {path}" for path in _local_copies(weight)]
    if weight.sha256:
        lines.append(f"  Get it on another machine, then run: harness weights import {name}")
        lines.append("  (add -p FOLDER if the protocol is not a shipped one)")
    else:
        lines.append(
            "  This draft has no digest to recognise it by. Get it on another machine, then pin it with:"
        )
        lines.append(f"  harness protocol new NAME --from PROTOCOL --weight ROLE={name} -o DIR")
    return "\n".join(lines)
