"""The findings that `harness doctor` prints."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from harness.errors import HarnessError, UnavailableError
from harness.files import Record
from harness.protocol.definition import Weight
from harness.protocol.folder import Protocol
from harness.runner.container.engines import find_engine
from harness.runner.container.image import approved_images
from harness.runner.environment import describe_environment, library_versions, resolve_devices
from harness.runner.gpu_health import require_usable
from harness.weights.recorded import completed
from harness.weights.store import Holding, identity, inventory, obtain


class Finding(Record, frozen=True):
    subject: str
    status: Literal["ok", "loaded", "absent", "failed"]  # what is absent matters only to those who need it
    detail: str


def diagnose(protocols: Sequence[Protocol], device: str) -> Iterator[Finding]:
    chosen = _device(device)
    yield chosen
    yield _driver(device)
    yield _opencv()
    yield from _container()
    if chosen.status == "ok":  # On a device that does not work, every network would seem to be at fault.
        yield from _networks(protocols, resolve_devices(device)[0])


def _networks(protocols: Sequence[Protocol], device: str) -> Iterator[Finding]:
    holdings = inventory(protocols)
    present = {each.weight.source for each in holdings if each.state == "present"}
    for holding in holdings:
        for weight, parts in _networks_in(holding, protocols):
            whole = all(part.source in present for part in parts.values())
            yield _network(replace(holding, weight=weight), parts if whole else None, device)


def _networks_in(holding: Holding, protocols: Sequence[Protocol]) -> list[tuple[Weight, dict[str, Weight]]]:
    """Each network that is loaded from this file, with its parts. CLIP's file holds two."""
    found: dict[str | None, tuple[Weight, dict[str, Weight]]] = {}
    for weights in (protocol.definition.weights for protocol in protocols):
        for weight in weights.values():
            if identity(weight) == identity(holding.weight):
                parts = {name: weights[role] for name, role in weight.parts.items()}
                found.setdefault(weight.network, (completed(weight), parts))
    return list(found.values())


def _device(choice: str) -> Finding:
    try:
        devices = resolve_devices(choice)
        for each in devices:
            require_usable(each)
        return Finding("device", "ok", f"{', '.join(devices)} ({describe_environment(devices).device_name})")
    except UnavailableError as error:
        return Finding("device", "failed", str(error))


def _driver(choice: str) -> Finding:
    if not shutil.which("nvidia-smi"):
        return Finding("driver", "absent", "no NVIDIA driver")
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False).stdout.partition("\n")[0]
    if _device("cuda:0" if choice in ("auto", "cpu") else choice).status == "ok":
        return Finding("driver", "ok", f"NVIDIA {answer}")
    return Finding("driver", "absent", f"PyTorch can use no GPU; nvidia-smi says: {answer}")


def _opencv() -> Finding:
    versions = library_versions()
    remedy = "pip uninstall -y opencv-python && pip install --force-reinstall --no-deps 'opencv-python-headless<5.2'"
    if "opencv-python" in versions and "opencv-python-headless" in versions:
        return Finding(
            "opencv",
            "failed",
            f"two packages provide cv2, so the clips' encoder is not the pinned one. Run: {remedy}",
        )
    return Finding(
        "opencv",
        "ok",
        versions.get("opencv-python-headless") or versions.get("opencv-python", "unknown version"),
    )


def _container() -> Iterator[Finding]:
    subject = "engine"
    try:
        engine = find_engine()
        yield Finding(subject, "ok", engine.name)
        subject = "image"
        digest = engine.image(None).digest
        approved = any(each.digest == digest for each in approved_images())
        yield Finding(subject, "ok", f"{digest} ({'approved' if approved else 'not on the approved list'})")
    except HarnessError as error:
        yield Finding(subject, "absent", str(error))


def _network(holding: Holding, parts: dict[str, Weight] | None, device: str) -> Finding:
    """`parts` is None if one of the network's further files is not here."""
    weight = holding.weight
    subject = f"{weight.network or 'data'} {(weight.sha256 or 'unpinned')[:8]}"
    if holding.state != "present":
        remedy = f"{weight.source.file} is {holding.state}. Run: harness weights fetch {holding.protocols[0]}"
        return Finding(subject, "absent" if holding.state == "absent" else "failed", remedy)
    if not weight.network:
        return Finding(subject, "ok", weight.source.file)
    if parts is None:
        return Finding(subject, "absent", "one of its other files is absent")
    from harness.doctor.known_answers import known_answer
    from harness.networks.loaded import Network

    try:
        files = [(name, part, Path(obtain(part).path)) for name, part in parts.items()]
        verdict = known_answer(
            weight.network, Network(weight, Path(obtain(weight).path), device, parts=files)
        )
    except HarnessError as error:
        return Finding(subject, "failed", str(error))
    if verdict is None:
        return Finding(subject, "loaded", "there is no known answer to ask it for")
    passed, detail = verdict
    return Finding(subject, "ok" if passed else "failed", detail)
