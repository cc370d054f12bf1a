"""Show a container its inputs, and never the signing key.

Jobs name links in a staging folder. Each link points into a read-only mount of the folder that really
holds the file, so inputs may lie anywhere and be links themselves.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.attest.keys import private_key_path
from harness.errors import InputError
from harness.inputs.discover import frame_files
from harness.inputs.fingerprint import MASK_METADATA, mask_files
from harness.protocol.definition import Weight
from harness.runner.container.engines import Mount
from harness.runner.work import Job, Setup
from harness.weights.store import WeightFile

_STAGE, _WEIGHTS = "/harness/cases", "/harness/weights"
STAGED_FOLDERS = (_STAGE, _WEIGHTS)  # every file that a worker opens is in these, or linked from them
_MANY_MOUNTS = 64


def stage_weights(setup: Setup) -> tuple[Setup, list[Mount]]:
    mounts = {}

    def inside(_: Weight, file: WeightFile) -> WeightFile:
        target = f"{_WEIGHTS}/{file.sha256}"
        mounts[target] = Mount(Path(file.path).resolve(), target)
        return WeightFile(target, file.sha256)

    return setup.with_files(inside), list(mounts.values())


def stage_jobs(setup: Setup, jobs: Sequence[Job], folder: Path) -> tuple[list[Job], list[Mount]]:
    """Of each case, only the video and what its metrics read is passed in."""
    links: dict[Path, Path] = {}  # from the staging folder, to the real file
    staged = []
    for number, job in enumerate(jobs):
        case = job.case.seen_by(
            [field for name in job.findings for field in setup.metrics[name].metric.reads]
        )
        places = {name: Path(str(number), name, Path(path).name or name) for name, path in case.paths.items()}
        for name, place in places.items():
            links |= {place / member: real for member, real in _files(name, case.path(name))}
        paths = {name: f"{_STAGE}/{place}" for name, place in places.items()}
        staged.append(replace(job, case=replace(case, paths=paths)))
    targets = {
        source: f"/harness/inputs/{number}" for number, source in enumerate(cover(set(links.values())))
    }
    for place, real in links.items():
        source = next(each for each in (real, *real.parents) if each in targets)
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).symlink_to(Path(targets[source], real.relative_to(source)))
    return staged, [Mount(folder, _STAGE), *(Mount(source, target) for source, target in targets.items())]


def _files(field: str, path: Path) -> Iterator[tuple[str, Path]]:
    """Each file's name within the input ("" if the input is the file), and its real path."""
    if path.is_file():
        yield "", path.resolve()
    elif path.is_dir() and field in ("video", "mask_dir"):
        members = frame_files(path) if field == "video" else [*mask_files(path), path / MASK_METADATA]
        yield from ((member.name, member.resolve()) for member in members if member.is_file())


def cover(files: Iterable[Path]) -> list[Path]:
    """Few folders that hold these files and not the key. A file beside or above the key is mounted alone."""
    key = private_key_path().resolve()
    forbidden = {key, *key.parents, Path.home().resolve()}

    def widen(paths: Iterable[Path]) -> set[Path]:
        wider = {path if path.parent in forbidden else path.parent for path in paths}
        return {path for path in wider if wider.isdisjoint(path.parents)}

    if key in (files := set(files)):
        raise InputError("an input is a link to your private key")
    sources = widen(files)
    while len(sources) > _MANY_MOUNTS and (wider := widen(sources)) != sources:
        sources = wider
    return sorted(sources)
