"""Check numbers that were never signed."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from harness.api.reading import Names, Paths, StrPath, as_names
from harness.api.running import Options, plan_for, score, write_run
from harness.errors import InputError
from harness.files import as_text, pretty_json, read_document, write_atomically
from harness.formats.agreement import Agreement, Totals, metrics_behind
from harness.formats.claims import Claim
from harness.formats.explaining import Explainer
from harness.formats.published import match_metrics, match_videos, read_claims, without_failures
from harness.formats.variants import Combination, varied_case, varied_protocol
from harness.formats.vbench_suite import as_published
from harness.inputs.case import SUITE_LINE, Case
from harness.protocol.applicability import ONLY_METRICS
from harness.protocol.totals import linear_totals
from harness.results.contents import Contents
from harness.results.manifest import Model
from harness.results.rows import Row
from harness.runner.plan import Plan, wanted_cases
from harness.runner.scoring import Run

log = logging.getLogger(__name__)
AGREEMENT = "agreement.json"


def check_published(
    published: StrPath,
    videos: StrPath,
    protocols: Paths,
    output: StrPath,
    *,
    cases: StrPath | None = None,
    images: StrPath | None = None,
    metrics: Names = (),
    model_name: str | None = None,
    overwrite: bool = False,
    options: Options | None = None,
) -> Agreement:
    """Score the videos that unsigned numbers are about, and explain a difference where a known variant can.

    `output` gets `agreement.json` and a signed result, which follows the protocols and knows of no variant.
    """
    options = replace(options or Options(), cache=False)
    _require_replaceable(Path(output) / AGREEMENT)
    plan = plan_for(videos, protocols, cases, (), None, images)
    totals = linear_totals(plan.protocols, [*plan.including, *plan.protocols.values()])
    known, others = match_metrics(read_claims(Path(published), model_name), [*plan.protocols, *totals])
    is_suite, known = SUITE_LINE in plan.cases[0].fields, without_failures(known)
    known = known if is_suite else match_videos(known, plan.cases)
    claims = _chosen(known, as_names(metrics), published)
    # The cases depend on the whole file, so that a later check of another metric extends the same result.
    listed = _cases_of_metrics(known, plan, totals)
    plan = plan if is_suite else _narrowed(plan, listed)  # A suite's result is that of a plain run.
    plan = _with_metrics(plan, {metric for claim in claims for metric in metrics_behind(claim, totals)})
    plan = replace(plan, cases=wanted_cases(plan.cases, plan.protocols))
    if not plan.cases:
        raise InputError(f"none of the videos in {published} is in {videos}")
    model = Model(as_text(model_name or plan.root.name))
    result = write_run(Run(plan), model, Path(output), options, overwrite)

    def rescore(variants: Combination, wanted: Mapping[str, Collection[str]]) -> list[Row]:
        log.info("trying %s for %s", " with ".join(each.name for each in variants), ", ".join(wanted))
        return score_variants(_narrowed(plan, wanted), variants, options).rows

    left_out = sorted({claim.metric for claim in known} - {claim.metric for claim in claims})
    claims, contents = as_published(claims, result.contents) if is_suite else (claims, result.contents)
    agreement = Explainer(claims, contents, totals, rescore).agreement(others, left_out)
    _require_replaceable(result.path / AGREEMENT)
    write_atomically(result.path / AGREEMENT, pretty_json(agreement))
    return agreement


def score_variants(plan: Plan, variants: Combination, options: Options) -> Contents:
    """Scores that are never signed, and that neither come from the cache nor go into it."""
    varied = replace(
        plan,
        cases=[varied_case(case, variants) for case in plan.cases],
        protocols={
            metric: varied_protocol(protocol, variants) for metric, protocol in plan.protocols.items()
        },
        including=(),
    )
    return score(Run(varied), Model("variant"), replace(options, cache=False))


def _require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    try:
        read_document(path, Agreement, "an agreement")
    except InputError:
        raise InputError(f"{path} was not written by harness; choose another folder, or move it") from None


def _chosen(claims: Sequence[Claim], metrics: Sequence[str], published: StrPath) -> list[Claim]:
    names = sorted({claim.metric for claim in claims})
    if not names:
        raise InputError(f"{published} has no value for any metric of these protocols")
    if unknown := [name for name in metrics if name not in names]:
        raise InputError(
            f"{published} has no value for {', '.join(unknown)}; under these protocols it has {', '.join(names)}"
        )
    chosen = [claim for claim in claims if not metrics or claim.metric in metrics]
    if problem := next((claim.unreadable for claim in chosen if claim.unreadable), None):
        raise InputError(problem)
    return chosen


def _cases_of_metrics(claims: Sequence[Claim], plan: Plan, totals: Totals) -> dict[str, Collection[str]]:
    """The sample ids of each metric: those that the file lists for it, or else all that it applies to.

    In VBench's standard mode, each dimension has videos of its own.
    """
    listed = defaultdict(set)
    for claim in claims:
        if claim.sample_id is not None:
            listed[claim.metric].add(claim.sample_id)
    metrics = {metric for claim in claims for metric in metrics_behind(claim, totals)}
    if lacking := sorted(metrics - plan.protocols.keys()):
        raise InputError(f"a published total includes {', '.join(lacking)}, which these protocols lack")
    return {
        metric: listed[metric]
        or {case.sample_id for case in plan.cases if metric in case.fields.get(ONLY_METRICS, [metric])}
        for metric in metrics
    }


def _with_needed(plan: Plan, metrics: Collection[str]) -> list[str]:
    return sorted({*metrics, *filter(None, (plan.metric(name).needs for name in metrics))})


def _with_metrics(plan: Plan, metrics: Collection[str]) -> Plan:
    return replace(plan, protocols={name: plan.protocols[name] for name in _with_needed(plan, metrics)})


def _narrowed(plan: Plan, sample_ids: Mapping[str, Collection[str]]) -> Plan:
    """A plan that scores each metric on these cases only."""
    plan, cases = _with_metrics(plan, sample_ids), list[Case]()
    for case in plan.cases:
        own = _with_needed(plan, [metric for metric in sample_ids if case.sample_id in sample_ids[metric]])
        if own == list(plan.protocols) and ONLY_METRICS not in case.fields:
            cases.append(case)
        elif own:
            cases.append(msgspec.structs.replace(case, fields=case.fields | {ONLY_METRICS: own}))
    return replace(plan, cases=cases)
