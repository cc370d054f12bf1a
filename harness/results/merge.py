"""Join results that share no row into one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from harness.errors import InputError
from harness.files import sha256_json
from harness.protocol.applicability import ONLY_METRICS, OTHER_METRICS_REASON
from harness.results.contents import Contents, require_same_protocols
from harness.results.manifest import Environment
from harness.results.padding import padded
from harness.results.quotas import within_quotas
from harness.results.rows import CaseRecord, Row
from harness.results.terms import Rulebook

Part = tuple[str, Contents]  # with the label that messages give it


def merge_contents(parts: Sequence[Part]) -> Contents:
    """Shards, other cases, or other metrics. A metric is not applicable on a case that no part gave it."""
    require_same_protocols("merge", parts)
    every = [contents for _, contents in parts]
    if any(contents.model != every[0].model for contents in every):
        names = ", ".join(f"{label}: {contents.model.name}" for label, contents in parts)
        raise InputError(
            f"cannot merge results of different models or generation settings ({names}); see --model-name"
        )
    protocols = dict(sorted({name: each for part in every for name, each in part.protocols.items()}.items()))
    rows, cases = _rows(parts), _cases(parts)
    _check_shards(every)
    for contents in every:
        added = padded(contents, cases.values()).rows
        rows = {(row.sample_id, row.metric): row for row in filter(_was_given, added)} | rows
    for sample_id, case in cases.items():
        given = [
            name for name in protocols if (sample_id, name) in rows and _was_given(rows[sample_id, name])
        ]
        fields = {name: value for name, value in case.fields.items() if name != ONLY_METRICS}
        narrowed = {ONLY_METRICS: given} if len(given) < len(protocols) else {}
        cases[sample_id] = replace(case, fields=fields | narrowed)
    weights: dict[str, dict[str, str]] = {}
    inputs: dict[str, str] = {}
    for label, contents in parts:
        for name, digests in contents.weights.items():
            weights.setdefault(name, {}).update(digests)
        for name, digest in contents.inputs.items():
            if inputs.setdefault(name, digest) != digest:
                raise InputError(
                    f"cannot merge: in {label}, {name} is another file than in an earlier result"
                )
    merged = Contents(
        model=every[0].model,
        protocols=protocols,
        weights=weights,
        environments=distinct_environments(each for contents in every for each in contents.environments),
        cases=[cases[sample_id] for sample_id in sorted(cases)],
        rows=[
            rows.get((sample_id, metric))
            or Row(sample_id, metric, protocol.name, "not_applicable", None, None, OTHER_METRICS_REASON, {})
            for sample_id in sorted(cases)
            for metric, protocol in protocols.items()
        ],
        inputs=inputs,
        overlays={name: image for contents in every for name, image in contents.overlays.items()},
        frames={name: image for contents in every for name, image in contents.frames.items()},
        shard=None,
        including=[protocol for contents in every for protocol in contents.including],
    )
    return within_quotas(merged)


def distinct_environments(environments: Iterable[Environment]) -> list[Environment]:
    by_digest = {sha256_json(each): each for each in environments}
    return [by_digest[digest] for digest in sorted(by_digest)]


def _was_given(row: Row) -> bool:
    return row.reason != OTHER_METRICS_REASON


def _rows(parts: Sequence[Part]) -> dict[tuple[str, str], Row]:
    rows: dict[tuple[str, str], Row] = {}
    for label, contents in parts:
        for row in filter(_was_given, contents.rows):
            if (row.sample_id, row.metric) in rows:
                raise InputError(
                    f"cannot merge: {label} overlaps an earlier result at {row.sample_id} ({row.metric})"
                )
            rows[row.sample_id, row.metric] = row
    return rows


def _cases(parts: Sequence[Part]) -> dict[str, CaseRecord]:
    """Parts may say more or less of a case, as long as that changes nothing for the metrics of each."""
    cases: dict[str, CaseRecord] = {}
    for label, contents in parts:
        for case in contents.cases:
            cases[case.sample_id] = _joined(cases.get(case.sample_id, case), case, label)
    for label, contents in parts:
        rulebook = Rulebook(contents.metrics)
        for case in contents.cases:
            whole = cases[case.sample_id]
            own_choice = {name: value for name, value in case.fields.items() if name == ONLY_METRICS}
            if changes := rulebook.changes(case, replace(whole, fields=whole.fields | own_choice)):
                raise _conflict(label, case, changes[0])
    return cases


def _joined(first: CaseRecord, second: CaseRecord, label: str) -> CaseRecord:
    def union(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
        for name in ours.keys() & theirs.keys() - {ONLY_METRICS}:
            if None not in (ours[name], theirs[name]) and ours[name] != theirs[name]:
                raise _conflict(label, second, name)
        joined = ours | {name: value for name, value in theirs.items() if ours.get(name) is None}
        return {name: joined[name] for name in sorted(joined) if name != ONLY_METRICS}

    scalars = ({"video": each.video, "prompt": each.prompt, "fps": each.fps} for each in (first, second))
    return CaseRecord(
        first.sample_id,
        inputs=union(first.inputs, second.inputs),
        tags=union(first.tags, second.tags),
        fields=union(first.fields, second.fields),
        **union(*scalars),
    )


def _conflict(label: str, case: CaseRecord, what: str) -> InputError:
    return InputError(
        f"cannot merge: in {label}, the case {case.sample_id} has another {what} than in another result. "
        "Different videos need different names and sample_ids"
    )


def _check_shards(every: Sequence[Contents]) -> None:
    """For each metric, shards must add up to the run that they were cut from."""
    by_metric = defaultdict(list)
    for contents in every:
        for metric in contents.protocols:
            by_metric[metric].append(contents)
    for metric, parts in by_metric.items():
        shards = [contents.shard for contents in parts if contents.shard]
        if len({(shard.count, shard.case_ids_sha256) for shard in shards}) > 1:
            raise InputError(
                "cannot merge: the shards were cut from different runs, or into different numbers"
            )
        sample_ids = sorted({case.sample_id for contents in parts for case in contents.cases})
        if shards and shards[0].case_ids_sha256 != sha256_json(sample_ids):
            present, count = {shard.index for shard in shards}, shards[0].count
            absent = islice((f"{index}/{count}" for index in range(1, count + 1) if index not in present), 50)
            raise InputError(
                f"cannot merge: the cases of {metric} are not those of the whole run; "
                f"missing shards: {', '.join(absent) or 'none'}"
            )
