"""Find the known variants under which published numbers that differ from ours agree."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import msgspec

from harness.formats.agreement import Agreement, Check, Explanation, Totals, check_claims, metrics_behind
from harness.formats.claims import NOT_APPLICABLE, Claim
from harness.formats.variants import (
    COMBINATIONS,
    NO_STATIC_FILTER,
    PER_VIDEO_SUMS,
    VARIANTS,
    Combination,
    Variant,
    applying,
)
from harness.results.contents import Contents
from harness.results.quotas import earlier_candidates
from harness.results.rows import Row

# It scores each metric on the cases with these sample ids, under these variants.
Rescore = Callable[[Combination, Mapping[str, Collection[str]]], Iterable[Row]]
Choice = dict[str, Combination]  # by metric


class Explainer:
    """All the figures of one metric must agree under one combination of variants.

    A combination is tried first on the video that differs most. Only if that agrees are the others scored
    again, so a wrong guess costs one video. Metrics that try the same combination share a pass over the videos.
    """

    def __init__(self, claims: Sequence[Claim], contents: Contents, totals: Totals, rescore: Rescore) -> None:
        self._contents, self._totals, self._rescore = contents, totals, rescore
        self._claims: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            self._claims[claim.metric].append(claim)
        self._rows: dict[tuple[str, Combination], dict[str, Row]] = defaultdict(dict)
        self._candidates = earlier_candidates(contents).keys()
        self._settled: Choice = {}
        self._tried: dict[str, set[Variant]] = defaultdict(set)

    def agreement(self, not_checked: list[str], left_out: list[str]) -> Agreement:
        # A total builds on what explained its metrics, and varies only those without figures of their own.
        self._settle([name for name in self._claims if name not in self._totals])
        for total in sorted(
            self._claims.keys() & self._totals.keys(), key=lambda name: (len(self._behind(name)), name)
        ):
            self._settle([total])
        checks = [check for name in self._claims for check in self._final_checks(name)]
        differing = {check.metric for check in checks if not check.agrees}
        explanations = [
            Explanation(variant.name, variant.description, metrics)
            for variant in VARIANTS
            if (metrics := sorted(metric for metric, chosen in self._settled.items() if variant in chosen))
        ]
        tried = {name: _names(self._tried[name]) for name in sorted(differing & self._tried.keys())}
        return Agreement(checks, not_checked, not differing, explanations, tried, left_out)

    def _settle(self, names: Sequence[str]) -> None:
        """Choose the variants for the metrics behind these figures. Where none helps, they get none."""
        probes = {}
        for name in names:
            differing = [
                (check, claim)
                for check, claim in zip(self._checks(self._claims[name]), self._claims[name], strict=True)
                if not check.agrees
            ]
            # No variant brings back a missing video or turns a failure into a number.
            if differing and all(self._may_be_explained(each) for each, _ in differing):
                videos = [pair for pair in differing if not pair[1].is_mean]
                probes[name] = [claim for _, claim in sorted(videos, key=lambda pair: _gap(pair[0]))[-1:]]
        for combination in COMBINATIONS:
            choices = {name: choice for name in probes if (choice := self._choice(name, combination))}
            for name in choices:
                self._tried[name].update(combination)
            choices = self._agreeing(choices, probes, combination)
            for name, choice in self._agreeing(choices, self._claims, combination).items():
                self._settled |= choice
                del probes[name]
        self._settled = {metric: () for name in names for metric in self._behind(name)} | self._settled

    def _may_be_explained(self, check: Check) -> bool:
        was_filtered = check.ours == NOT_APPLICABLE and check.subject in self._candidates
        return not isinstance(check.published, str) and (was_filtered or not isinstance(check.ours, str))

    def _choice(self, name: str, combination: Combination) -> Choice | None:
        """None if one of the variants would change nothing, for then a smaller combination was the same."""
        free = (metric for metric in self._behind(name) if metric not in self._settled)
        choice = {metric: applying(combination, metric) for metric in free}
        used = {
            variant
            for metric, variants in choice.items()
            for variant in variants
            if not variant.leaves_alone(self._contents.metric(metric).settings)
        }
        if all(claim.is_mean for claim in self._claims[name]):
            used.discard(PER_VIDEO_SUMS)
        if not self._candidates:
            used.discard(NO_STATIC_FILTER)
        return choice if used == set(combination) else None

    def _agreeing(
        self, choices: dict[str, Choice], claims: Mapping[str, Sequence[Claim]], combination: Combination
    ) -> dict[str, Choice]:
        """Those choices under which these claims agree. Only rows that are not yet known are scored."""
        wanted = {}
        for name, choice in choices.items():
            named = {claim.sample_id for claim in claims[name]}  # A mean names None, and needs every video.
            for metric, variants in choice.items():
                known = self._rows[metric, _scoring(variants)]
                sample_ids = [
                    row.sample_id
                    for row in self._contents.rows_by_metric[metric]
                    if (
                        row.status == "ok"
                        or (NO_STATIC_FILTER in variants and row.sample_id in self._candidates)
                    )
                    and row.sample_id not in known
                    and named & {None, row.sample_id}
                ]
                if _scoring(variants) and sample_ids:
                    wanted[metric] = set(sample_ids)
        for row in self._rescore(_scoring(combination), wanted) if wanted else ():
            if row.sample_id in wanted.get(row.metric, ()):
                self._rows[row.metric, _scoring(applying(combination, row.metric))][row.sample_id] = row
        return {
            name: choice
            for name, choice in choices.items()
            if all(check.agrees for check in self._checks(claims[name], self._settled | choice))
        }

    def _checks(self, claims: Sequence[Claim], choice: Choice | None = None) -> list[Check]:
        choice = self._settled if choice is None else choice
        varied = {metric: self._rows[metric, _scoring(variants)] for metric, variants in choice.items()}
        rows = [varied.get(row.metric, {}).get(row.sample_id, row) for row in self._contents.rows]
        summed = [metric for metric, variants in choice.items() if PER_VIDEO_SUMS in variants]
        return check_claims(claims, replace(self._contents, rows=rows), self._totals, summed)

    def _final_checks(self, name: str) -> list[Check]:
        claims = self._claims[name]
        plain = self._checks(claims, {})
        if not (
            variants := _names({each for metric in self._behind(name) for each in self._settled[metric]})
        ):
            return plain
        return [
            msgspec.structs.replace(check, variants=variants, without_variants=own.ours)
            for check, own in zip(self._checks(claims), plain, strict=True)
        ]

    def _behind(self, name: str) -> list[str]:
        return list(metrics_behind(self._claims[name][0], self._totals))


def _scoring(variants: Combination) -> Combination:
    return tuple(variant for variant in variants if variant.changes_scores)


def _names(variants: Collection[Variant]) -> list[str]:
    return [variant.name for variant in VARIANTS if variant in variants]


def _gap(check: Check) -> float:
    return math.inf if isinstance(check.ours, str) else abs(float(check.published) - float(check.ours))
