"""Find every input problem before any model loads."""

import os
import queue
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NoReturn

from msgspec.structs import replace

from harness.errors import CaseError, InputError, NotApplicableError
from harness.inputs.case import Case, labels_of
from harness.inputs.decoder import Decoder
from harness.inputs.fingerprint import Fingerprint, fingerprint
from harness.metrics.base import NEEDED, Inspection, Task, implementation_of
from harness.protocol.applicability import reason_left_out
from harness.runner.groups import Assignment, make_groups, needed_value
from harness.runner.plan import MAX_LISTED, Plan
from harness.runner.work import Job, Outcomes, failure

_THREADS = min(8, os.cpu_count() or 1)
_IMPORTING = threading.Lock()  # torch must not be imported by two threads at once


@dataclass
class CaseState:
    """A case on its way through a run."""

    case: Case
    inputs: Fingerprint
    outcomes: Outcomes = field(default_factory=dict)
    job: Job | None = None  # what is left to score

    def pending(self, plan: Plan) -> list[str]:
        return [metric for metric in plan.protocols if metric not in self.outcomes]


@dataclass(frozen=True)
class Problem:
    sample_id: str
    metrics: list[str]
    status: str
    reason: str

    def __str__(self) -> str:
        return f"{self.sample_id}: {self.reason} [{self.status}: {', '.join(self.metrics)}]"


def check_cases(plan: Plan) -> list[CaseState]:
    """Check each case against its protocols' schemas, and digest its files."""
    schema_failures = _schema_failures(plan)
    with ThreadPoolExecutor(_THREADS) as pool:
        states = list(map(CaseState, plan.cases, pool.map(fingerprint, plan.cases)))
    for state, failures in zip(states, schema_failures, strict=True):
        error = state.inputs.error
        state.outcomes = dict.fromkeys(plan.protocols, failure(error)) | failures if error else failures
    return states


def _schema_failures(plan: Plan) -> list[Outcomes]:
    """A case that breaks a schema fails its own rows. If all of them do, the input is of the wrong kind."""
    failures: list[Outcomes] = [{} for _ in plan.cases]
    labels = [labels_of(case.fields) for case in plan.cases]
    for metric, protocol in plan.protocols.items():
        broken = []
        for case, fields, outcomes in zip(plan.cases, labels, failures, strict=True):
            if reason := reason_left_out(metric, plan.metric(metric), fields):
                outcomes[metric] = failure(NotApplicableError(reason))
            elif problems := protocol.case_schema.problems(case.fields):
                broken.append(f"{case.origin}: {'; '.join(problems)}")
                outcomes[metric] = failure(CaseError(broken[-1]))
        if broken and len(broken) == len(plan.cases):
            heading = f"no case fits the schema of {protocol.name} (cases come from --cases FILE):"
            raise InputError("\n  ".join([heading, *broken[:MAX_LISTED]]))
    return failures


def inspect_videos(plan: Plan, states: Sequence[CaseState], decode_whole: bool = False) -> None:
    """Probe each video that still has metrics to score, and give it either outcomes or a job."""
    decoders: queue.SimpleQueue[Decoder] = queue.SimpleQueue()

    def inspect(state: CaseState) -> None:
        decoder, case = decoders.get(), state.case
        try:
            video, first_frame = decoder.probe(case.path("video"), case.fields.get("fps"), decode_whole)
        except CaseError as error:
            state.outcomes |= dict.fromkeys(
                state.pending(plan), failure(CaseError(f"{case.video_name}: {error}"))
            )
        else:
            video = replace(video, converter=case.converter)
            _inspect_metrics(plan, state, Inspection(case, video, first_frame, decoder))
        finally:
            decoders.put(decoder)

    with ExitStack() as stack:
        for _ in range(_THREADS):
            decoders.put(stack.enter_context(Decoder()))
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(inspect, [state for state in states if state.pending(plan)]))


def _inspect_metrics(plan: Plan, state: CaseState, seen: Inspection) -> None:
    assignments = {}
    for name in state.pending(plan):
        with _IMPORTING:
            implementation = implementation_of(name, plan.metric(name))
        try:
            findings = implementation.scorer.inspect(implementation.settings, seen)
        except CaseError as error:
            state.outcomes[name] = failure(error)
        else:
            task = Task(seen.case, seen.video, findings, _no_network)
            assignments[name] = Assignment(
                implementation, plan.metric(name).clips, task, plan.metric(name).needs
            )
    for group in make_groups(assignments, seen.video):
        state.outcomes |= group.failures
    for name in state.pending(plan):
        if (needed := plan.metric(name).needs) and needed in state.outcomes:  # from the cache, or a failure
            try:
                assignments[name].task.findings[NEEDED] = needed_value(needed, state.outcomes)
            except CaseError as error:
                state.outcomes[name] = failure(error)
    if pending := state.pending(plan):
        state.job = Job(
            seen.case,
            state.inputs.digests,
            seen.video,
            {name: assignments[name].task.findings for name in pending},
        )


def _no_network(name: str) -> NoReturn:
    raise AssertionError(f"the {name} network was asked for during validation")


def problems_of(states: Iterable[CaseState]) -> list[Problem]:
    """One per case and cause."""
    grouped: dict[tuple[str, str, str], list[str]] = {}
    for state in states:
        for metric, outcome in sorted(state.outcomes.items()):
            if outcome.status in ("error", "missing"):
                grouped.setdefault((state.case.sample_id, outcome.status, str(outcome.reason)), []).append(
                    metric
                )
    return [
        Problem(sample_id, metrics, status, reason)
        for (sample_id, status, reason), metrics in grouped.items()
    ]
