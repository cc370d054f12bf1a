"""Join results that share no row into one."""

from collections.abc import Sequence
from itertools import islice

from harness.errors import InputError
from harness.files import sha256_json
from harness.results.contents import Contents, require_same_protocols
from harness.results.rows import CaseRecord, Row

_NAMED = 5


def merge_contents(parts: Sequence[tuple[str, Contents]]) -> Contents:
    """Shards, other cases under the same metrics, or other metrics on the same cases. Each part has a label."""
    require_same_protocols("merge", parts)
    every = [contents for _, contents in parts]
    if any(contents.model != every[0].model for contents in every):
        names = ", ".join(f"{label}: {contents.model.name}" for label, contents in parts)
        raise InputError(
            f"cannot merge results of different models or generation settings ({names}); see --model-name"
        )
    rows, cases = _rows(parts), _cases(parts)
    protocols = sorted({metric for contents in every for metric in contents.protocols})
    _check_shards(every, sorted(cases))
    grid = [(sample_id, metric) for sample_id in sorted(cases) for metric in protocols]
    if gaps := [f"{sample_id} ({metric})" for sample_id, metric in grid if (sample_id, metric) not in rows]:
        raise InputError(
            f"cannot merge: {len(gaps)} rows would be lacking, such as {', '.join(gaps[:_NAMED])}"
        )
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
    by_metric = {metric: protocol for contents in every for metric, protocol in contents.protocols.items()}
    environments = {sha256_json(each): each for contents in every for each in contents.environments}
    return Contents(
        model=every[0].model,
        protocols={metric: by_metric[metric] for metric in protocols},
        weights=weights,
        environments=[environments[key] for key in sorted(environments)],
        cases=[cases[sample_id] for sample_id in sorted(cases)],
        rows=[rows[key] for key in grid],
        inputs=inputs,
        overlays={name: image for contents in every for name, image in contents.overlays.items()},
        shard=None,
    )


def _rows(parts: Sequence[tuple[str, Contents]]) -> dict[tuple[str, str], Row]:
    rows: dict[tuple[str, str], Row] = {}
    for label, contents in parts:
        for row in contents.rows:
            if (row.sample_id, row.metric) in rows:
                raise InputError(
                    f"cannot merge: {label} overlaps an earlier result at {row.sample_id} ({row.metric})"
                )
            rows[row.sample_id, row.metric] = row
    return rows


def _cases(parts: Sequence[tuple[str, Contents]]) -> dict[str, CaseRecord]:
    cases: dict[str, CaseRecord] = {}
    for label, contents in parts:
        for case in contents.cases:
            if cases.setdefault(case.sample_id, case) != case:
                raise InputError(
                    f"cannot merge: in {label}, the case {case.sample_id} has other inputs or fields"
                )
    return cases


def _check_shards(every: Sequence[Contents], sample_ids: list[str]) -> None:
    """Shards must add up to the run that they were cut from."""
    shards = [contents.shard for contents in every if contents.shard]
    if not shards:
        return
    if len({(shard.count, shard.case_ids_sha256) for shard in shards}) > 1:
        raise InputError("cannot merge: the shards were cut from different runs, or into different numbers")
    if shards[0].case_ids_sha256 != sha256_json(sample_ids):
        present, count = {shard.index for shard in shards}, shards[0].count
        absent = islice((f"{index}/{count}" for index in range(1, count + 1) if index not in present), 50)
        raise InputError(
            f"cannot merge: the cases are not those of the whole run; missing shards: {', '.join(absent) or 'none'}"
        )
