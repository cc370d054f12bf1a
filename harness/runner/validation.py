"""Find every input problem before any model loads."""

import logging
import os
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from msgspec.structs import replace

from harness.engine.graph import Workplace
from harness.engine.memory import exhaustion_as_case_error
from harness.engine.outcome import Outcomes, failure, isolated, needed_value, plain
from harness.engine.rule import NEEDED, Inspection
from harness.errors import CaseError, InputError, NotApplicableError
from harness.inputs.case import Case, labels_of
from harness.inputs.decoder import Decoder
from harness.inputs.discover import MAX_LISTED
from harness.inputs.fingerprint import Fingerprint, fingerprint
from harness.inputs.frames import Pixels, VideoInfo
from harness.protocol.applicability import reason_left_out
from harness.results.formatting import counted, some
from harness.results.standard import length_note
from harness.runner.implementations import Implementation, implementation_of, providers_of
from harness.runner.plan import Plan
from harness.runner.work import Job

log = logging.getLogger(__name__)
_THREADS = min(8, os.cpu_count() or 1)
_PORTIONS = 100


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
    left_out = schema_failures(plan)
    # Handing a thread each small file by itself would take longer than digesting it.
    size = 1 + len(plan.cases) // _PORTIONS
    portions = (plan.cases[start : start + size] for start in range(0, len(plan.cases), size))
    with ThreadPoolExecutor(_THREADS) as pool:
        found = pool.map(lambda cases: [CaseState(case, fingerprint(case)) for case in cases], portions)
        states = list(chain.from_iterable(found))
    for state, failures in zip(states, left_out, strict=True):
        error = state.inputs.error
        state.outcomes = dict.fromkeys(plan.protocols, failure(error)) | failures if error else failures
    return states


def schema_failures(plan: Plan) -> list[Outcomes]:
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
    implementation = _implementations(plan, {name for state in states for name in state.pending(plan)})
    decoders: queue.SimpleQueue[Decoder] = queue.SimpleQueue()

    def inspect(state: CaseState) -> None:
        decoder, case = decoders.get(), state.case
        try:
            with exhaustion_as_case_error():
                video, first_frame = decoder.probe(case.path("video"), case.fields.get("fps"), decode_whole)
        except CaseError as error:
            state.outcomes |= dict.fromkeys(state.pending(plan), failure(error, case.video_name))
        else:
            video = replace(video, converter=case.converter)
            inspect_metrics(plan, implementation, state, video, first_frame, decoder)
        finally:
            decoders.put(decoder)

    with ExitStack() as stack:
        for _ in range(_THREADS):
            decoders.put(stack.enter_context(Decoder()))
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(inspect, [state for state in states if state.pending(plan)]))


def _implementations(plan: Plan, metrics: Iterable[str]) -> Callable[[str], Implementation]:
    """Our own rules are imported when a video first reaches them, so that a refusal does not wait for torch."""
    load, importing = cache(lambda name: implementation_of(name, plan.metric(name))), threading.Lock()
    for name in sorted(metrics):
        if providers_of(
            name, plan.protocols[name]
        ):  # Another package may need the main thread for its imports.
            load(name)

    def implementation(name: str) -> Implementation:
        with importing:  # torch must not be imported by two threads at once.
            return load(name)

    return implementation


def inspect_metrics(
    plan: Plan,
    implementation: Callable[[str], Implementation],
    state: CaseState,
    video: VideoInfo,
    first_frame: Pixels,
    decoder: Decoder,
) -> None:
    """Let each pending metric's rule look at the case. Those that accept it make up the state's job."""
    from harness.engine.video import VideoScoring  # a fully cached run need not wait for OpenCV

    findings, assignments = {}, {}
    for name in state.pending(plan):
        each = implementation(name)
        seen = Inspection(each.view(state.case), video, first_frame, lambda path: decoder.probe(path)[0])
        with isolated(state.outcomes, name):
            findings[name] = plain(each.rule.inspect(each.settings, seen))
            assignments[name] = each.assign(state.case, findings[name], {})
    state.outcomes |= VideoScoring(assignments, video, Workplace({})).failures
    for name in state.pending(plan):
        if (needed := plan.metric(name).needs) and needed in state.outcomes:  # from the cache, or a failure
            with isolated(state.outcomes, name):
                findings[name][NEEDED] = needed_value(needed, state.outcomes)
    if pending := state.pending(plan):
        state.job = Job(state.case, state.inputs.digests, video, {name: findings[name] for name in pending})


def warn_of_lengths(plan: Plan, states: Sequence[CaseState]) -> None:
    """Say so if a protocol is not meant for videos as long or as short as these."""
    seconds = []
    for state in states:
        scored = (each.details for each in state.outcomes.values() if each.status == "ok")
        if facts := state.job.video.details() if state.job else next(scored, None):
            seconds.append(facts["frame_count"] / facts["fps"])
    for protocol in dict.fromkeys(plan.protocols.values()):
        if note := length_note(protocol, seconds):
            log.warning("%s", note)


def missing_by_metric(states: Sequence[CaseState]) -> list[str]:
    """A line for each metric that lacks videos."""
    missing = defaultdict(list)
    for state in states:
        for metric, outcome in state.outcomes.items():
            if outcome.status == "missing":
                missing[metric].append(state.case.video_name)
    return [
        f"{metric} lacks {counted(len(names), 'video')}: {some(names, 2)}"
        for metric, names in sorted(missing.items())
    ]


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
