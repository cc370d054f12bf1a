"""VBench's standard suites: a case for each sample of each prompt, or else the user's own cases."""

import logging
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from harness.errors import InputError, UnavailableError
from harness.files import Record, locate, video_root
from harness.inputs import user_files
from harness.inputs.case import SUITE_LINE, Case
from harness.inputs.cases_file import read_cases
from harness.inputs.discover import discover, log_skipped
from harness.inputs.suites.request import FoundCases, Request
from harness.inputs.suites.vbench import folders, listed
from harness.inputs.suites.vbench.folders import Sample
from harness.inputs.suites.vbench.prompts import Entry, Prompts

log = logging.getLogger(__name__)
_MANY = 300  # Every group has more videos than this, so fewer cannot make a standard result.
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
_CARRIED = ("fps", "video_sha256", "source_image", "source_sha256")  # from a video's row to its case


class Settings(Record, frozen=True):
    samples: Annotated[int, Meta(ge=1)]  # of each prompt
    static_filter: list[str] = []  # These groups are filtered, and may have more samples to choose from.
    candidates: int = 25  # VBench asks for this many samples of a filtered prompt. No score depends on it.
    clip_seconds: dict[str, float] = {}  # by dimension


def _settings(values: Mapping[str, Any]) -> Settings:
    try:
        return msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"the settings of the protocol's suite: {error}") from None


def videos_to_make(values: Mapping[str, Any], pinned_list: Path) -> list[dict[str, Any]]:
    settings = _settings(values)
    return [
        {"line": entry.line, "sample": number, "prompt": entry.prompt}
        | ({"image_name": entry.image_name} if entry.image_name else {})
        | {"video": f"{entry.group}/{entry.prompt}-{number}.mp4"}
        for entry in Prompts(pinned_list).entries
        for number in range(
            settings.candidates if entry.group in settings.static_filter else settings.samples
        )
    ]


def read(request: Request) -> FoundCases:
    settings = _settings(request.settings)
    return (
        _from_cases_file(request, request.cases, settings)
        if request.cases
        else _from_folder(request, settings)
    )


def _from_folder(request: Request, settings: Settings) -> FoundCases:
    everything, skipped = discover(request.videos, request.fps)
    root = video_root(request.videos)
    videos = [each for each in everything if not folders.is_scratch(each)] or everything
    if prompts := _list_for_names(request, list(map(folders.stem_of, videos))):
        above = folders.suite_root(root, prompts)
        found = folders.match_names(videos, above, prompts)
        named = {case.sample_id for case in found.values()}
        if len(named) >= min(_MANY, len(videos) / 2):
            cases = _suite_cases(found, above, prompts, settings, request.images)
            used = {case.paths["video"] for case in cases}
            others = (each.video_name for each in everything if each.paths["video"] not in used)
            log_skipped([*skipped, *(f"{name}: not among the suite's videos" for name in others)])
            return FoundCases(above, cases)
    copies = [] if videos is everything else filter(folders.is_scratch, everything)
    log_skipped([*skipped, *(f"{each.video_name}: a copy or clip that VBench wrote" for each in copies)])
    return FoundCases(root, [_own_case(case, request.images) for case in videos])


def _list_for_names(request: Request, stems: Sequence[str]) -> Prompts | None:
    samples = [each for each in stems if folders.BY_PROMPT.fullmatch(each) or folders.BY_LINE.fullmatch(each)]
    if not samples or not request.videos.is_dir():
        return None
    return _pinned_list(request, needed=len(samples) >= _MANY or any(" " in each for each in samples))


def _pinned_list(request: Request, needed: bool) -> Prompts | None:
    """An offline machine may lack the list, and can still score what is plainly not the suite."""
    try:
        return Prompts(request.pinned_list())
    except UnavailableError as error:
        if needed and request.cases:
            raise UnavailableError(
                f"{error}\n  {request.cases} needs it all the same, since it may list the suite's videos."
            ) from None
        if needed:
            raise
    log.info("the suite's list is out of reach, and these are too few videos for one of its groups")
    return None


def _own_case(case: Case, images: Path | None) -> Case:
    """As in VBench's custom mode, a name such as `A dog runs-0` gives the prompt and the image's name."""
    match = folders.BY_PROMPT.fullmatch(text := folders.stem_of(case))
    if match and " " in match["text"]:
        text = match["text"]
        case = replace(case, fields=case.fields | {"prompt": text})
    if images is None:
        return case
    choices = [locate(images.absolute(), text + suffix) for suffix in _IMAGE_SUFFIXES]
    return case.with_file("source_image", next(filter(os.path.isfile, choices), choices[0]))


def _from_cases_file(request: Request, path: Path, settings: Settings) -> FoundCases:
    root, rows = video_root(request.videos), user_files.read_rows(path, *listed.HEADERS)
    prompts = None
    if listed.gives_lines(rows) or any(row.get("prompt") for _, row in rows):
        prompts = _pinned_list(request, needed=len(rows) >= _MANY or listed.gives_lines(rows))
    if prompts and listed.lists_the_suite(rows, prompts):
        found = listed.match_rows(rows, path, root, request.fps, prompts, settings.samples)
        cases = _suite_cases(found, root, prompts, settings, request.images)
        used = {case.origin for case in cases}
        log_skipped(
            [
                f"{each.origin}: the suite has no such sample"
                for each in found.values()
                if each.origin not in used
            ]
        )
        return FoundCases(root, cases)
    if request.images:
        raise InputError(
            f"{path} holds your own cases, so give each its source_image there, and leave out --images"
        )
    cases = read_cases(path, request.videos, request.fps)
    for fields in (case.fields for case in cases if isinstance(case.fields.get("static_filter"), str)):
        fields["static_filter"] = fields["static_filter"].lower()  # A spreadsheet writes TRUE.
    return FoundCases(root, cases)


def _suite_cases(
    found: Mapping[Sample, Case], root: Path, prompts: Prompts, settings: Settings, images: Path | None
) -> list[Case]:
    counts = _sample_counts(found, prompts, settings)
    suffix = Counter(case.path("video").suffix for case in found.values()).most_common(1)[0][0]
    cases = []
    for entry in prompts.entries:
        for number in range(counts[entry]):
            video = found.get((entry, number)) or _absent(entry, number, suffix, root)
            case = _suite_case(entry, number, video, root, _fields_of(entry, prompts, settings))
            if images and entry.image_name:
                case = case.with_file("source_image", locate(images.absolute(), entry.image_name))
            cases.append(case)
    if images and not any(os.path.isfile(case.paths.get("source_image", "")) for case in cases):  # noqa: PTH113
        example = next((entry.image_name for entry in prompts.entries if entry.image_name), None)
        raise InputError(
            f"{images} has none of the suite's images, such as {example!r}. Give the folder of one aspect ratio"
            if example
            else "this suite has no images, so leave out --images"
        )
    _warn_of_lost_twins(found, prompts)
    return cases


def _sample_counts(found: Mapping[Sample, Case], prompts: Prompts, settings: Settings) -> dict[Entry, int]:
    """A filtered prompt has as many candidates as its last one implies, and no fewer than is usual in its group."""
    counts = dict.fromkeys(prompts.entries, settings.samples)
    reach: dict[Entry, int] = defaultdict(int)
    for entry, number in found:
        reach[entry] = max(reach[entry], number + 1)
    for group in settings.static_filter:
        entries = prompts.groups.get(group, [])
        usual = statistics.median_low([reach[each] for each in entries if reach[each]] or [0])
        counts |= {each: max(settings.samples, usual, reach[each]) for each in entries}
    return counts


def _absent(entry: Entry, number: int, suffix: str, root: Path) -> Case:
    """A case whose video does not exist. Its usual name may lead to another prompt's file, or to an unlisted one."""
    folder = root / entry.group if (root / entry.group).is_dir() else root
    path = folder / f"{entry.prompt}-{number}{suffix}"
    if os.path.lexists(path):
        path = folder / f"sample {number} of line {entry.line}"
    return Case("", "", {}, {"video": str(path)}, origin=path.name)


def _fields_of(entry: Entry, prompts: Prompts, settings: Settings) -> dict[str, Any]:
    fields = {"prompt": entry.prompt, "dimension": entry.dimensions, SUITE_LINE: entry.line} | entry.inputs
    if entry.group in settings.static_filter:
        fields["static_filter"] = True
    # VBench cuts a video into clips by its text, so a text that two groups share has the longer clips in both.
    dimensions = {name for each in prompts.with_text(entry.prompt) for name in each.dimensions}
    if lengths := [seconds for name, seconds in settings.clip_seconds.items() if name in dimensions]:
        fields["clip_seconds"] = max(lengths)
    return fields


def _suite_case(entry: Entry, number: int, video: Case, root: Path, fields: dict[str, Any]) -> Case:
    """Its sample_id is the same in every layout, so that any two models can be compared."""
    sample_id, name = f"{entry.group}/{entry.prompt}-{number}", os.path.relpath(video.paths["video"], root)
    carried = {field: value for field, value in video.fields.items() if field in _CARRIED}
    paths = {field: path for field, path in video.paths.items() if field in ("video", *_CARRIED)}
    return Case(
        sample_id, name, {"sample_id": sample_id, "video": name} | carried | fields, paths, video.origin
    )


def _warn_of_lost_twins(found: Mapping[Sample, Case], prompts: Prompts) -> None:
    present = {entry for entry, _ in found}
    by_letters = {entry.prompt.casefold(): entry for entry in present}
    for entry in prompts.entries:
        twin = by_letters.get(entry.prompt.casefold(), entry)
        if entry not in present and twin.prompt != entry.prompt:
            log.warning(
                "%r has videos, but %r has none. A file system that ignores case keeps only one of the two; "
                "there, name the videos by line number, or list them with --cases",
                twin.prompt,
                entry.prompt,
            )
