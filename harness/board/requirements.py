"""What a board requires of an entry: by its definition or, where there is none, by the majority of the entries."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from harness.attest.result import Result
from harness.board.benchmark import Benchmark
from harness.board.bounds import Bounds, beyond_bounds, usual_bounds
from harness.board.drafts import rankable
from harness.errors import InputError
from harness.protocol.definition import Metric, ProtocolId
from harness.protocol.folder import Protocol
from harness.protocol.shipped import standing
from harness.results.candidates import first_candidates, optional_cases
from harness.results.causes import unscored_videos
from harness.results.contents import Contents
from harness.results.footage import facts_by_case
from harness.results.formatting import some
from harness.results.rows import CaseRecord
from harness.results.summary import count_statuses
from harness.results.terms import Rulebook, Terms, conflicts, most_common, pooled

_USE_A_DEFINITION = "Write a definition with `harness benchmark`, and give it with --benchmark"


@dataclass(frozen=True)
class Requirements:
    name: str
    metrics: dict[str, ProtocolId]
    including: list[Protocol]  # Their totals span the metrics' protocols.
    cases: list[CaseRecord]  # They give every entry its prompts, tags and clusters.
    terms: dict[str, Terms]  # by sample_id
    rulebook: Rulebook
    is_defined: bool
    bounds: Bounds = field(default_factory=Bounds)
    images: Sequence[str] = ()

    def objections(self, result: Result) -> list[str]:
        """Why these requirements exclude the result. The protocol guard has already run."""
        contents = result.contents
        found = {case.sample_id for case in contents.cases}
        lacking = [
            metric for metric, protocol in self.metrics.items() if contents.ids.get(metric) != protocol
        ]
        optional = self._optional_cases(contents)
        spared = first_candidates(self.cases, self._metrics_of(contents)) if optional else {}
        lists = {
            "incomplete: it lacks the metrics": lacking,
            "incomplete: it lacks the cases": sorted(self.terms.keys() - found - spared.keys()),
            "it has cases that are not in the benchmark:": sorted(
                found - self.terms.keys() - optional.keys()
            ),
        }
        reasons = [f"{reason} {some(names)}" for reason, names in lists.items() if names]
        if not lacking and found:
            reasons += self._unmet_terms(contents, optional)
            reasons += beyond_bounds(contents.narrowed(self.metrics, contents.cases, ()), self.bounds)
        if self.images and any(each.image not in self.images for each in contents.environments):
            reasons.append("it was not scored in an approved container image")
        return reasons

    def with_cases_of(self, admitted: Sequence[Contents]) -> "Requirements":
        """The optional cases of these entries too, each described as the first candidate of its group is."""
        cases = {case.sample_id: case for case in self.cases}
        for contents in admitted:
            for sample_id, first in self._optional_cases(contents).items():
                cases.setdefault(sample_id, replace(cases[first], sample_id=sample_id))
        return dataclasses.replace(self, cases=[cases[sample_id] for sample_id in sorted(cases)])

    def _metrics_of(self, contents: Contents) -> dict[str, Metric]:
        return {name: metric for name, metric in contents.metrics.items() if name in self.metrics}

    def _optional_cases(self, contents: Contents) -> dict[str, str]:
        return optional_cases(contents.cases, self._metrics_of(contents))

    def _unmet_terms(self, contents: Contents, optional: Mapping[str, str]) -> list[str]:
        unmet, unsigned = defaultdict(list), set()
        for case in _with_rates(contents) if self.is_defined else contents.cases:
            wanted = self.terms.get(optional.get(case.sample_id, case.sample_id), {})
            found = self.rulebook.terms(case)
            for term in self.rulebook.unmet(wanted, found) if self.is_defined else conflicts(wanted, found):
                unmet[term].append(case.sample_id)
                unsigned |= {term} if case.is_unrecorded(term) else set()
        return [
            f"its format did not sign the {term} of {some(ids)}; score it again"
            if term in unsigned
            else f"its {term} differs in {some(ids)}"
            for term, ids in sorted(unmet.items())
        ]


def general_objections(result: Result) -> list[str]:
    """Why no board ranks this result."""
    counts, shard = count_statuses(rankable(result.contents).rows), result.contents.shard
    checks = (
        (is_draft(result), "draft: its protocol does not pin every weight"),
        (
            counts.error or counts.missing,
            f"incomplete: {unscored_videos(rankable(result.contents))}",
        ),
        (shard is not None, "incomplete: it is one shard; merge the shards first"),
        (not result.contents.cases or not result.rows, "incomplete: it has no rows"),
        (
            "submitter" not in result.signer.roles,
            f"untrusted: the key of {result.signer.name} may not submit",
        ),
    )
    return [reason for applies, reason in checks if applies]


def is_draft(result: Result) -> bool:
    return any(standing(protocol) == "draft" for protocol in rankable(result.contents).distinct_protocols)


def defined_by(benchmark: Benchmark, voters: Sequence[Result]) -> Requirements:
    """The voters decide only the fields that the definition leaves open."""
    entries = [result.contents for result in voters]
    rulebook = Rulebook(_metrics(benchmark.metrics, entries), also_reading=["fps"])
    cases = sorted((case.as_record() for case in benchmark.cases), key=lambda case: case.sample_id)
    terms = {case.sample_id: rulebook.terms(case) for case in cases}
    if any(rulebook.always_stated - each.keys() for each in terms.values()):
        stated = [{case.sample_id: rulebook.terms(case) for case in each.cases} for each in entries]
        eligible = [
            each
            for each in stated
            if each.keys() == terms.keys() and not any(conflicts(terms[name], each[name]) for name in terms)
        ]
        votes = {
            name: [
                {term: each[name][term] for term in rulebook.always_stated & each[name].keys()}
                for each in eligible
            ]
            for name in terms
        }
        terms = {name: agreed | terms[name] for name, agreed in _agreed(votes).items()}
    including = [
        each for contents in entries for each in contents.including if each.id in benchmark.totals.values()
    ]
    return Requirements(
        benchmark.name,
        benchmark.metrics,
        including,
        cases,
        terms,
        rulebook,
        True,
        benchmark.bounds,
        benchmark.images,
    )


def by_majority(voters: Sequence[Result]) -> Requirements:
    whole = [rankable(result.contents) for result in voters]
    entries = _with_the_most_common_rows(list(map(_without_optional_cases, whole)))
    rulebook = Rulebook(entries[0].metrics)
    records = {same[0].sample_id: same for same in zip(*(each.cases for each in entries), strict=True)}
    stated = {name: list(map(rulebook.terms, same)) for name, same in records.items()}
    terms = _agreed(stated)
    dissenting = {
        place
        for name, same in stated.items()
        for place, each in enumerate(same)
        if conflicts(terms[name], each)
    }
    agreeing = [place for place in range(len(entries)) if place not in dissenting]
    if not agreeing:
        raise InputError(
            f"cannot rank: no result has the majority's fields in every case. {_USE_A_DEFINITION}"
        )
    cases = [pooled([same[place] for place in agreeing]) for same in records.values()]
    carried = [{each.id for each in entries[place].including} for place in agreeing]
    including = [each for each in entries[agreeing[0]].including if all(each.id in ids for ids in carried)]
    bounds = usual_bounds([each for each in whole if each.ids == entries[0].ids])
    return Requirements("Leaderboard", entries[0].ids, including, cases, terms, rulebook, False, bounds)


def _without_optional_cases(contents: Contents) -> Contents:
    """Only the cases of what this returns are of use, since its rows are not narrowed."""
    optional = optional_cases(contents.cases, contents.metrics)
    return dataclasses.replace(
        contents, cases=[each for each in contents.cases if each.sample_id not in optional]
    )


def _with_the_most_common_rows(entries: Sequence[Contents]) -> list[Contents]:
    """Those with the most common metrics and sample_ids. Of two sets that tie, one wins if it holds the other."""
    shapes = [(frozenset(each.ids), frozenset(case.sample_id for case in each.cases)) for each in entries]
    votes = Counter(shapes)
    leading = [shape for shape, count in votes.items() if count == max(votes.values())]
    for metrics, ids in leading:
        if all(metrics >= other_metrics and ids >= other_ids for other_metrics, other_ids in leading):
            return [each for each, shape in zip(entries, shapes, strict=True) if shape == (metrics, ids)]
    raise InputError(f"cannot rank: the results tie between different metrics or cases. {_USE_A_DEFINITION}")


def _agreed(votes: Mapping[str, Sequence[Terms]]) -> dict[str, Terms]:
    terms, ties = {}, defaultdict(list)
    for sample_id, stated in votes.items():
        terms[sample_id], tied = most_common(stated)
        for term in tied:
            ties[term].append(sample_id)
    if ties:
        causes = "; ".join(f"the {term} of {some(ids)}" for term, ids in sorted(ties.items()))
        raise InputError(f"cannot rank: the results tie, with no majority, on {causes}. {_USE_A_DEFINITION}")
    return terms


def _metrics(wanted: Mapping[str, ProtocolId], entries: Sequence[Contents]) -> dict[str, Metric]:
    """A definition holds only digests. The protocols themselves come with the results."""
    return {
        name: each.metric(name) for each in entries for name in wanted if each.ids.get(name) == wanted[name]
    }


def _with_rates(contents: Contents) -> list[CaseRecord]:
    """A rate that a definition pins binds a video file as it binds a folder of frames."""
    rates = {name: min(video.fps for video in stated) for name, stated in facts_by_case(contents).items()}
    return [replace(case, fps=case.fps or rates.get(case.sample_id)) for case in contents.cases]
