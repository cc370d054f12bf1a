"""Check numbers that were never signed."""

from dataclasses import replace
from pathlib import Path

from harness.api.reading import Paths, StrPath
from harness.api.running import Options, plan_for, write_run
from harness.errors import InputError
from harness.files import pretty_json, write_atomically
from harness.formats.agreement import Agreement, check_claims, relevant_claims
from harness.formats.published import read_claims
from harness.results.manifest import Model
from harness.runner.scoring import Run


def check_published(
    published: StrPath,
    videos: StrPath,
    protocols: Paths,
    output: StrPath,
    *,
    cases: StrPath | None = None,
    model_name: str | None = None,
    options: Options | None = None,
) -> Agreement:
    """Score the videos that unsigned numbers are about. `output` gets a signed result and `agreement.json`."""
    plan = plan_for(videos, protocols, cases, (), None)
    totals = {
        name: terms for each in plan.protocols.values() for name, terms in each.definition.totals.items()
    }
    claims, others = relevant_claims(
        read_claims(Path(published), model_name), [*plan.protocols, *totals], plan.cases
    )
    needed = {metric for each in claims for metric in totals.get(each.metric, [each.metric])}
    ids = {each.sample_id for each in claims} - {None}
    plan = replace(
        plan,
        protocols={metric: protocol for metric, protocol in plan.protocols.items() if metric in needed},
        cases=[case for case in plan.cases if not ids or case.sample_id in ids],
    )
    if not plan.cases:
        raise InputError(f"none of the videos in {published} is in {videos}")
    model = Model(model_name or plan.root.name)
    result = write_run(Run(plan), model, Path(output), replace(options or Options(), cache=False))
    agreement = check_claims(claims, others, result.contents, result.summary)
    write_atomically(result.path / "agreement.json", pretty_json(agreement))
    return agreement
