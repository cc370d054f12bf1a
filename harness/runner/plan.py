"""What a run will score: which metrics, under which protocols, on which cases."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

from harness.errors import InputError
from harness.files import sha256_json, video_root
from harness.inputs.case import SUITE_LINE, Case, labels_of
from harness.inputs.cases_file import read_cases
from harness.inputs.discover import discover, log_skipped
from harness.inputs.suites import READERS
from harness.inputs.suites.request import FoundCases, Reader, Request
from harness.protocol.applicability import ONLY_METRICS, reason_left_out, with_conditions_on
from harness.protocol.definition import Metric, ProtocolId
from harness.protocol.folder import Protocol
from harness.protocol.guard import refuse_mixing
from harness.protocol.inclusion import as_included
from harness.protocol.shipped import load_with_included, successor
from harness.protocol.suite import Suite
from harness.results.formatting import counted
from harness.results.manifest import Shard
from harness.weights.by_metric import obtain_for_metrics

log = logging.getLogger(__name__)
Named = list[tuple[str, Protocol]]  # each protocol under the reference that names or includes it


@dataclass(frozen=True)
class Plan:
    root: Path
    cases: list[Case]  # sorted by sample_id
    protocols: dict[str, Protocol]  # by metric
    shard: Shard | None = None
    including: Sequence[Protocol] = ()  # those of the named protocols that include others

    @property
    def ids(self) -> dict[str, ProtocolId]:
        return {metric: protocol.id for metric, protocol in self.protocols.items()}

    def metric(self, name: str) -> Metric:
        return self.protocols[name].metrics[name]


def load_named(references: Sequence[str | PathLike[str]]) -> Named:
    return [(str(reference), each) for reference in references for each in load_with_included(reference)]


def select_metrics(
    references: Sequence[str | PathLike[str]], metrics: Sequence[str] = ()
) -> dict[str, Protocol]:
    return metrics_among(load_named(references), metrics)


def metrics_among(loaded: Named, metrics: Sequence[str]) -> dict[str, Protocol]:
    """Each metric asked for (by default, all), and each that those need, with its protocol."""
    # A protocol may be named by itself and also be included by another.
    protocols = as_included([protocol for _, protocol in loaded])
    if not protocols:
        raise InputError("name at least one protocol")
    needed = (metric.needs for each in protocols for name, metric in each.metrics.items() if name in metrics)
    metrics = [*metrics, *filter(None, needed)]
    offers = [{name: each for name in each.metrics if not metrics or name in metrics} for each in protocols]
    parties = [{name: each.id for name, each in offer.items()} for offer in offers]
    refuse_mixing("run both", zip((label for label, _ in loaded), parties, strict=True))
    selected = {name: protocol for offer in offers for name, protocol in offer.items()}
    if unknown := [name for name in metrics if name not in selected]:
        offered = ", ".join(name for protocol in protocols for name in protocol.metrics)
        raise InputError(f"no metric {', '.join(unknown)} in these protocols; they have {offered}")
    used = {label for (label, _), offer in zip(loaded, offers, strict=True) if offer}
    for label in dict.fromkeys(label for label, _ in loaded if label not in used):
        log.warning("%s is not scored: no --metric names one of its metrics", label)
    for protocol in protocols:
        if newer := successor(protocol):
            log.warning("%s is superseded by %s", protocol.name, newer.name)
    return dict(sorted(selected.items()))


def make_plan(
    videos: Path,
    protocols: dict[str, Protocol],
    cases: Path | None,
    fps: float | None = None,
    images: Path | None = None,
) -> Plan:
    root = video_root(videos)
    if with_suites := list(dict.fromkeys(each for each in protocols.values() if each.definition.suite)):
        if with_suites[1:]:
            raise InputError(
                f"{with_suites[0].name} and {with_suites[1].name} have different suites; run each alone"
            )
        root, found = _suite_cases(with_suites[0], videos, cases, fps, images)
        found = wanted_cases(found, protocols)
        _require_images(found, protocols, with_suites[0])
    elif images:
        raise InputError("--images is for a protocol whose suite has images; give other cases a source_image")
    elif cases:
        found = read_cases(cases, videos, fps, any(each.scores_prompts for each in protocols.values()))
    elif owner := next((each for each in protocols.values() if each.definition.cases), None):
        found = _pinned_cases(owner, videos)
    else:
        found, skipped = discover(videos, fps)
        log_skipped(skipped)
    named = {name for case in found for name in case.fields.get(ONLY_METRICS, ())}
    if unknown := sorted(named.difference(*(each.metrics for each in protocols.values()))):
        log.warning("%s names metrics that these protocols lack: %s", ONLY_METRICS, ", ".join(unknown))
    _warn_of_unscored_groups(found, protocols)
    return Plan(root, sorted(found, key=lambda case: case.sample_id), protocols)


def _warn_of_unscored_groups(cases: Sequence[Case], protocols: dict[str, Protocol]) -> None:
    """A misspelt group would otherwise drop out of every table of a run that is complete."""
    metrics = {name: each.metrics[name] for name, each in protocols.items()}
    for tag in sorted({each.separate_by for each in protocols.values() if each.separate_by}):
        scored = {name: with_conditions_on(tag, metric) for name, metric in metrics.items()}
        sizes = Counter(value for case in cases for value in case.tags.get(tag, ()))
        for value, size in sorted(sizes.items()):
            if all(reason_left_out(name, metric, {tag: [value]}) for name, metric in scored.items()):
                log.warning(
                    "none of these metrics applies where %s is %s, as in %s",
                    tag,
                    value,
                    counted(size, "case"),
                )


def pinned_cases_file(protocol: Protocol) -> Path:
    (file,) = obtain_for_metrics([], cases_of=[protocol]).values()
    return Path(file.path)


def suite_of(protocol: Protocol) -> tuple[Suite, Reader]:
    if not (suite := protocol.definition.suite):
        raise InputError(f"{protocol.name} has no suite")
    if suite.reader not in READERS:
        raise InputError(f"{protocol.name}: this version of the harness has no suite reader {suite.reader}")
    return suite, READERS[suite.reader]


def _suite_cases(
    protocol: Protocol, videos: Path, cases: Path | None, fps: float | None, images: Path | None
) -> FoundCases:
    suite, reader = suite_of(protocol)
    request = Request(suite.settings, partial(pinned_cases_file, protocol), videos, cases, images, fps)
    found = reader.read(request)
    if SUITE_LINE in found.cases[0].fields:
        log.info("the cases are those of %s", suite.title)
    else:
        log.info("no standard result: the videos are not named or listed as those of %s", suite.title)
    return found


def wanted_cases(cases: Sequence[Case], protocols: dict[str, Protocol]) -> list[Case]:
    """Of a suite, only the cases that the chosen metrics are for. Lacking an image leaves no case out."""

    def is_wanted(case: Case) -> bool:
        labels = {"source_image": [""]} | labels_of(case.fields)
        return any(not reason_left_out(name, each.metrics[name], labels) for name, each in protocols.items())

    return [case for case in cases if SUITE_LINE not in case.fields or is_wanted(case)]


def _require_images(cases: Sequence[Case], protocols: dict[str, Protocol], owner: Protocol) -> None:
    readers = [
        name for name in owner.metrics if name in protocols and "source_image" in owner.metrics[name].reads
    ]
    if readers and any(SUITE_LINE in case.fields and "source_image" not in case.paths for case in cases):
        raise InputError(
            f"the suite's images are needed by {', '.join(readers)}; give their folder with --images"
        )


def _pinned_cases(protocol: Protocol, videos: Path) -> list[Case]:
    pinned = protocol.definition.weights[str(protocol.definition.cases)]
    found = read_cases(pinned_cases_file(protocol), videos)
    if not any(case.path("video").exists() for case in found):
        raise InputError(
            f"{videos} has none of the videos of {protocol.name} ({found[0].video_name} to {found[-1].video_name}). "
            "For other videos, give --cases FILE"
        )
    log.info("the cases are those of %s, which %s pins", pinned.source.file, protocol.name)
    return found


def take_shard(plan: Plan, index: int, count: int) -> Plan:
    """Every `count`-th case, counting from 1. The candidates for one quota stay together, and count as one."""
    if not 1 <= index <= count:
        raise InputError(f"--shard {index}/{count}: the index counts from 1 to {count}")
    shard = Shard(index, count, sha256_json([case.sample_id for case in plan.cases]))
    quotas = [quota for name in plan.protocols if (quota := plan.metric(name).quota)]
    turns: dict[tuple[str | None, str | None], int] = {}
    taken = []
    for case in plan.cases:
        group = quotas[0].group_of(labels_of(case.fields)) if quotas else None
        if turns.setdefault((group, None if group else case.sample_id), len(turns)) % count == index - 1:
            taken.append(case)
    return replace(plan, cases=taken, shard=shard)
