"""Other packages that supply rules, networks and protocols through entry points.

Only `Offer.load` imports a package's code, and only for a name that a package on Python's path has registered.
"""

import importlib.util
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, get_args

from harness.errors import InputError, UnavailableError
from harness.files import checksum_listing, sha256_bytes, sha256_file

Kind = Literal["rules", "networks", "protocols"]
_GROUPS = [f"harness.{kind}" for kind in get_args(Kind)]
_first_digests: dict[frozenset[Path], str] = {}  # of each package's code, as this process imported it


@dataclass(frozen=True)
class Offer:
    """One entry point."""

    package: str
    version: str
    point: metadata.EntryPoint
    modules: frozenset[str]  # the top-level modules that any of the package's entry points lead into

    def load(self) -> Any:
        self.code_digest()
        return self.point.load()

    def folder(self) -> Path:
        """The folder that the entry point's module stands for."""
        top, *inner = self.point.module.split(".")
        return self._root(top).joinpath(*inner)

    def code_digest(self) -> str:
        """The digest of every file of the package's `modules`."""
        roots = frozenset(map(self._root, self.modules))
        files = {
            path.relative_to(root.parent).as_posix(): sha256_file(path)
            for root in roots
            for path in _files_of(root)
        }
        digest = sha256_bytes(checksum_listing(files))
        if self.modules.isdisjoint(sys.modules):
            _first_digests[roots] = digest
        if _first_digests.setdefault(roots, digest) != digest:
            raise InputError(
                f"the package {self.package} changed after Python imported it; start Python again to use the new code"
            )
        return digest

    def _root(self, module: str) -> Path:
        if (root := _locate(module)) is None:
            raise UnavailableError(f"the package {self.package} registers {module}, which Python cannot find")
        return root


def offers(kind: Kind) -> dict[str, list[Offer]]:
    """By name. A package counts once, even if it is both installed and on the path as a source folder."""
    found: dict[str, dict[str, Offer]] = {}
    for offer in (*_source_offers(f"harness.{kind}"), *_installed_offers(f"harness.{kind}")):
        found.setdefault(offer.point.name, {}).setdefault(offer.package, offer)
    return {name: list(each.values()) for name, each in sorted(found.items())}


def find_offer(kind: Kind, name: str) -> Offer | None:
    found = offers(kind).get(name, [])
    if len(found) > 1:
        packages = " and ".join(sorted(each.package for each in found))
        raise InputError(f"the packages {packages} both register {name} under harness.{kind}; remove one")
    return found[0] if found else None


def any_offer_of(package: str) -> Offer | None:
    found = (offer for kind in get_args(Kind) for each in offers(kind).values() for offer in each)
    return next((offer for offer in found if offer.package == package), None)


def _installed_offers(group: str) -> Iterator[Offer]:
    for point in metadata.entry_points(group=group):
        assert point.dist
        yield Offer(
            _normalised(point.dist.name), point.dist.version, point, _modules(point.dist.entry_points)
        )


def _source_offers(group: str) -> Iterator[Offer]:
    """A project folder on the path has no installed metadata, so its pyproject.toml speaks for it."""
    for folder in map(Path, sys.path):
        path = folder / "pyproject.toml"
        if not path.is_file() or group.encode() not in (content := path.read_bytes()):
            continue
        try:
            project = tomllib.loads(content.decode("utf-8-sig")).get("project", {})
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
        tables = project.get("entry-points", {})
        points = [
            metadata.EntryPoint(name, value, each)
            for each in _GROUPS
            for name, value in tables.get(each, {}).items()
        ]
        modules = _modules(points)
        # Unless the modules resolve to this folder, Python would import another copy.
        if all((root := _locate(module)) and root.parent == folder.resolve() for module in modules):
            package, version = (
                _normalised(project.get("name", folder.name)),
                project.get("version", "unknown"),
            )
            yield from (Offer(package, version, point, modules) for point in points if point.group == group)


def _modules(points: Iterable[metadata.EntryPoint]) -> frozenset[str]:
    return frozenset(point.module.partition(".")[0] for point in points if point.group in _GROUPS)


def _locate(module: str) -> Path | None:
    """The folder or the file of a top-level module. Finding one does not import it."""
    spec = importlib.util.find_spec(module)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).resolve() if place else None


def _files_of(root: Path) -> Iterator[Path]:
    for path in root.rglob("*") if root.is_dir() else [root]:
        skipped = any(part == "__pycache__" or part[0] == "." for part in path.relative_to(root).parts)
        if path.is_file() and not skipped:
            yield path


def _normalised(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()
