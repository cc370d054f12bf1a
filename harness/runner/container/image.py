"""Build the image from this installation, and publish it."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import __version__
from harness.errors import InputError, UnavailableError
from harness.files import Record, pretty_json, read_document, write_atomically
from harness.locations import PACKAGE, shipped
from harness.protocol.shipped import released_digests, shipped_protocols
from harness.results.manifest import ImageDigest
from harness.runner.container.engines import LOCAL_IMAGE, find_engine
from harness.runner.container.executor import ContainerExecutor
from harness.runner.environment import code_digest

_BUILDERS = ("docker", "podman")
_STDERR = 2


class ApprovedImage(Record, frozen=True):
    reference: str
    digest: ImageDigest
    version: str
    protocols: dict[str, str]


class ApprovedImages(Record, frozen=True):
    images: list[ApprovedImage]


def approved_images(path: Path | None = None) -> list[ApprovedImage]:
    return read_document(path or shipped("manifests/images.json"), ApprovedImages, "a list of images").images


def build_image(tag: str | None, base: str | None, engine: str | None, extra: Sequence[str] = ()) -> str:
    """The context holds only the code, the protocols and the lock, laid out as in a checkout. Returns the digest."""
    builder, tag = find_engine(engine, _BUILDERS), tag or LOCAL_IMAGE
    arguments = {"VERSION": __version__, "CODE_DIGEST": code_digest()} | ({"BASE": base} if base else {})
    with tempfile.TemporaryDirectory(prefix="harness-image-") as context:
        shutil.copytree(
            PACKAGE, Path(context, "harness"), ignore=shutil.ignore_patterns("_shipped", "__pycache__", ".*")
        )
        shutil.copytree(shipped("protocols"), Path(context, "protocols"))
        for name in ("Dockerfile", "requirements.lock"):
            shutil.copy(shipped(name), context)
        options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        _run([builder.name, "build", "--tag", tag, *options, *extra, context])
    return builder.image(tag).digest


def publish_image(
    repository: str, record: Path, tag: str | None, engine: str | None, extra: Sequence[str] = ()
) -> ApprovedImage:
    """Push the image, and add the registry's digest for it to the list of approved images."""
    if "@" in repository or ":" in repository.rpartition("/")[2]:
        raise InputError(
            f"name a repository with no tag, such as registry.example.org/team/harness, not {repository}"
        )
    builder, approved = find_engine(engine, _BUILDERS), approved_images(record)
    ContainerExecutor(
        [each.id for each in shipped_protocols()], "cpu", tag, builder.name
    )  # refuses a stale image
    remote = f"{repository}:{__version__}"
    _run([builder.name, "tag", builder.image(tag).reference, remote])
    if builder.name == "podman":  # it compresses layers as it pushes, which changes the digest
        with tempfile.NamedTemporaryFile("r") as file:
            _run(["podman", "push", "--digestfile", file.name, *extra, remote])
            digest = file.read().strip()
    else:
        _run(["docker", "push", *extra, remote])
        digest = builder.image(remote).digest
    image = ApprovedImage(f"{repository}@{digest}", digest, __version__, released_digests())
    write_atomically(
        record, pretty_json(ApprovedImages([*(each for each in approved if each != image), image]))
    )
    return image


def _run(command: list[str]) -> None:
    if code := subprocess.run(command, stdout=_STDERR, check=False).returncode:
        raise UnavailableError(f"`{' '.join(command[:2])}` failed with exit code {code}; its output is above")
