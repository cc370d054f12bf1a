"""What a run will score: which metrics, under which protocols, on which cases."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from harness.errors import InputError
from harness.files import sha256_json, video_root
from harness.inputs.case import Case
from harness.inputs.cases_file import read_cases
from harness.inputs.discover import discover
from harness.protocol.applicability import ONLY_METRICS
from harness.protocol.definition import Metric, ProtocolId
from harness.protocol.folder import Protocol
from harness.protocol.guard import refuse_mixing
from harness.protocol.shipped import load_with_included, successor
from harness.results.manifest import Shard
from harness.weights.by_metric import obtain_for_metrics

log = logging.getLogger(__name__)
MAX_LISTED = 50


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


def select_metrics(
    references: Sequence[str | PathLike[str]], metrics: Sequence[str] = ()
) -> dict[str, Protocol]:
    """Each metric asked for (by default, all), and each that those need, with its protocol."""
    loaded = [(str(reference), each) for reference in references for each in load_with_included(reference)]
    protocols = [protocol for _, protocol in loaded]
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


def including_protocols(references: Sequence[str | PathLike[str]]) -> list[Protocol]:
    return [
        each for reference in references for each in load_with_included(reference) if each.definition.includes
    ]


def make_plan(
    videos: Path, protocols: dict[str, Protocol], cases: Path | None, fps: float | None = None
) -> Plan:
    if cases:
        found = read_cases(cases, videos, fps)
    elif owner := next((each for each in protocols.values() if each.definition.cases), None):
        found = _own_cases(owner, videos)
    else:
        found, skipped = discover(videos, fps)
        for line in skipped[:MAX_LISTED]:
            log.info("skipped %s", line)
        if len(skipped) > MAX_LISTED:
            log.info("skipped %d more", len(skipped) - MAX_LISTED)
    named = {name for case in found for name in case.fields.get(ONLY_METRICS, ())}
    if unknown := sorted(named.difference(*(each.metrics for each in protocols.values()))):
        log.warning("%s names metrics that these protocols lack: %s", ONLY_METRICS, ", ".join(unknown))
    return Plan(video_root(videos), sorted(found, key=lambda case: case.sample_id), protocols)


def _own_cases(protocol: Protocol, videos: Path) -> list[Case]:
    pinned = protocol.definition.weights[str(protocol.definition.cases)]
    (file,) = obtain_for_metrics([], cases_of=[protocol]).values()
    found = read_cases(Path(file.path), videos)
    if not any(case.path("video").exists() for case in found):
        raise InputError(
            f"{videos} has none of the videos of {protocol.name} ({found[0].video_name} to {found[-1].video_name}). "
            "For other videos, give --cases FILE"
        )
    log.info("the cases are those of %s, which %s pins", pinned.source.file, protocol.name)
    return found


def take_shard(plan: Plan, index: int, count: int) -> Plan:
    """Every `count`-th case, counting from 1."""
    if not 1 <= index <= count:
        raise InputError(f"--shard {index}/{count}: the index counts from 1 to {count}")
    shard = Shard(index, count, sha256_json([case.sample_id for case in plan.cases]))
    return replace(plan, cases=plan.cases[index - 1 :: count], shard=shard)
