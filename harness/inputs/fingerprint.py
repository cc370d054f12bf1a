"""The digests of a case's files, and whether the files have changed since."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import CaseError, MissingVideoError
from harness.files import as_text, check_size, checksum_listing, sha256_bytes, sha256_file
from harness.inputs.case import Case
from harness.inputs.discover import check_names, frame_files
from harness.inputs.limits import MAX_IMAGE_BYTES, MAX_INSTANCES, MAX_VIDEO_BYTES

MASK_SUFFIXES = (".png", ".jpg", ".jpeg")
MASK_METADATA = "meta.json"


def mask_files(folder: Path) -> list[Path]:
    """One image per instance, in the order of their names."""
    if not folder.is_dir():
        raise CaseError(f"the mask folder {folder.name} does not exist")
    files = sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in MASK_SUFFIXES and not path.name.startswith(".") and path.is_file()
    )
    if len(files) > MAX_INSTANCES:
        raise CaseError(f"{folder.name} holds {len(files):,} masks; the limit is {MAX_INSTANCES}")
    check_names(files)
    return files


@dataclass
class Fingerprint:
    digests: dict[str, str] = field(default_factory=dict)  # "video", "source_image", "masks/00.png", ...
    files: dict[Path, str] = field(default_factory=dict)
    error: CaseError | None = None
    _stamps: dict[Path, tuple[int, ...]] = field(default_factory=dict)

    def add(self, path: Path, limit: int) -> str:
        check_size(path, limit)
        self._stamps[path] = _stamp(path)
        self.files[path] = sha256_file(path)
        return self.files[path]

    def watch(self, folder: Path) -> None:
        self._stamps[folder] = _stamp(folder)

    def check_unchanged(self) -> None:
        for path, stamp in self._stamps.items():
            if not path.exists() or _stamp(path) != stamp:
                raise CaseError(f"{path.name} changed during the run")


def _stamp(path: Path) -> tuple[int, ...]:
    """The change time cannot be set back, so a file that was swapped and restored still shows."""
    if path.is_dir():
        return (hash(frozenset(child for child in path.iterdir() if not child.name.startswith("."))),)
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def fingerprint(case: Case) -> Fingerprint:
    """Never raises for a faulty case: `error` says what fails all of its rows."""
    found = Fingerprint()
    try:
        _add_companions(case, found)
        _add_video(case, found)
        _check_bindings(case, found)
    except OSError as error:
        found.error = CaseError(f"{as_text(Path(error.filename or case.video_name).name)}: {error.strerror}")
    except CaseError as error:
        found.error = error
    return found


def _add_video(case: Case, found: Fingerprint) -> None:
    video = case.path("video")
    if not video.exists():
        raise MissingVideoError(f"{case.video_name}: no such file")
    if not video.is_dir():
        found.digests["video"] = found.add(video, MAX_VIDEO_BYTES)
        return
    try:
        frames = {path.name: found.add(path, MAX_IMAGE_BYTES) for path in frame_files(video)}
    except CaseError as error:
        raise CaseError(f"{case.video_name}: {error}") from None
    found.digests["video"] = sha256_bytes(checksum_listing(frames))


def _add_companions(case: Case, found: Fingerprint) -> None:
    """One that is absent fails only the metrics that need it."""
    for name, limit in (("source_image", MAX_IMAGE_BYTES), ("reference_video", MAX_VIDEO_BYTES)):
        if name in case.paths and case.path(name).is_file():
            found.digests[name] = found.add(case.path(name), limit)
    if "mask_dir" in case.paths and (folder := case.path("mask_dir")).is_dir():
        found.watch(folder)
        for path in (*mask_files(folder), folder / MASK_METADATA):
            if path.is_file():
                found.digests[f"masks/{path.name}"] = found.add(path, MAX_IMAGE_BYTES)


def _check_bindings(case: Case, found: Fingerprint) -> None:
    if case.problem:
        raise CaseError(f"{case.origin}: {case.problem}")
    for name, claim in (("video", "video_sha256"), ("source_image", "source_sha256")):
        if claim not in case.fields:
            continue
        file = case.path(name).name
        if name not in found.digests:
            raise CaseError(f"{file}: no such file, so its {claim} cannot be checked")
        if found.digests[name] != case.fields[claim].lower():
            raise CaseError(f"{file} has SHA-256 {found.digests[name]}, but {claim} is {case.fields[claim]}")
