"""From a plan to rows: validate, look in the cache, fetch weights, score what is left."""

import logging
import os
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial

import msgspec
from msgspec.structs import replace

from harness.engine.outcome import Outcome, failure
from harness.errors import CaseError
from harness.files import as_text, sha256_bytes, sha256_json
from harness.inputs.case import PATH_FIELDS
from harness.inputs.discover import MAX_LISTED
from harness.results.contents import Contents, overlay_name
from harness.results.manifest import Model
from harness.results.quotas import within_quotas
from harness.results.terms import inputs_read
from harness.runner.cache import ScoreCache
from harness.runner.implementations import providers_of
from harness.runner.plan import Plan
from harness.runner.quotas import Quotas
from harness.runner.records import record_of
from harness.runner.rows import row_of, within_schema
from harness.runner.validation import (
    CaseState,
    check_cases,
    inspect_videos,
    missing_by_metric,
    problems_of,
    warn_of_lengths,
)
from harness.runner.work import Executor, Job, MetricSetup, NetworkSetup, Setup
from harness.weights.by_metric import obtain_for_metrics, weight_digests

log = logging.getLogger(__name__)
Progress = Callable[[int, int], None]  # frames scored, frames to score


class Run:
    """Construction checks and digests the inputs; `score` does the rest."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.states = check_cases(plan)
        reads = {field for metric in plan.protocols for field in plan.metric(metric).reads}
        self.cases = [record_of(each.case, each.inputs.digests, plan.root, reads) for each in self.states]

    def score(
        self,
        executor: Executor,
        model: Model,
        *,
        use_cache: bool = True,
        batch_size: int | None = None,
        progress: Progress | None = None,
    ) -> Contents:
        plan, cache, environment = self.plan, ScoreCache(use_cache), executor.environment()
        digests = weight_digests(plan.protocols)
        providers = {metric: providers_of(metric, protocol) for metric, protocol in plan.protocols.items()}
        self._contexts = {
            metric: sha256_json([metric, protocol.digest, digests[metric], environment, providers[metric]])
            for metric, protocol in plan.protocols.items()
        }
        for state in self.states:
            for metric in state.pending(plan):
                if cached := cache.get(self._key(state, metric)):
                    state.outcomes[metric] = cached
        quotas = Quotas(plan, self.states)
        quotas.advance()
        if reused := sum(not state.pending(plan) and not problems_of([state]) for state in self.states):
            log.info("%d of %d cases need no scoring", reused, len(self.states))
        inspect_videos(plan, self.states)
        self._warn_of_inputs()
        self._score_jobs(executor, cache, quotas, batch_size, progress or (lambda done, total: None))
        weights: dict[str, dict[str, str]] = {}
        for metric, protocol in plan.protocols.items():
            weights.setdefault(protocol.name, {}).update(digests[metric])
        outcomes = [
            (state, metric, state.outcomes[metric]) for state in self.states for metric in plan.protocols
        ]
        contents = Contents(
            model=model,
            protocols=plan.protocols,
            weights=weights,
            environments=[replace(environment, providers=dict(ChainMap(*providers.values())))],
            cases=self.cases,
            rows=[
                row_of(state.case.sample_id, metric, plan.protocols[metric], outcome)
                for state, metric, outcome in outcomes
            ],
            inputs=self._inputs(),
            overlays={
                overlay_name(state.case.sample_id, metric): outcome.overlay
                for state, metric, outcome in outcomes
                if outcome.overlay
            },
            shard=plan.shard,
            including=plan.including,
        )
        return within_quotas(contents)

    def _warn_of_inputs(self) -> None:
        """A suite may lack thousands of videos, which are then counted for each metric."""
        problems = problems_of(self.states)
        if sum(each.status == "missing" for each in problems) > MAX_LISTED:
            lines = [
                *(str(each) for each in problems if each.status != "missing"),
                *missing_by_metric(self.states),
            ]
        else:
            lines = list(map(str, problems))
        for line in lines:
            log.warning("%s", line)
        warn_of_lengths(self.plan, self.states)

    def _score_jobs(
        self,
        executor: Executor,
        cache: ScoreCache,
        quotas: Quotas,
        batch_size: int | None,
        progress: Progress,
    ) -> None:
        """Without a quota there is one round. A candidate that is passed over counts as done."""
        jobs = [state.job for state in self.states if state.job]
        if not jobs:
            return
        setup = make_setup(self.plan, sorted({metric for job in jobs for metric in job.findings}), batch_size)
        states = {state.case.sample_id: state for state in self.states}
        done, total = 0, sum(job.video.frame_count for job in jobs)
        progress(done, total)
        rounds = iter(partial(self._next_round, quotas), [])
        with closing(executor.score(setup, jobs, rounds)) as scored:
            for job, outcomes in scored:
                state = states[job.case.sample_id]
                self._record(state, {metric: outcomes.get(metric) for metric in job.findings}, cache)
                if not state.pending(self.plan):
                    done += job.video.frame_count
                    progress(done, total)
        if done < total:
            progress(total, total)

    def _next_round(self, quotas: Quotas) -> list[Job]:
        waiting, jobs = quotas.advance(), []
        for state in self.states:
            if job := state.job:
                due = (
                    name for name in state.pending(self.plan) if (state.case.sample_id, name) not in waiting
                )
                if findings := {name: job.findings[name] for name in due}:
                    jobs.append(replace(job, findings=findings))
        return jobs

    def _record(self, state: CaseState, outcomes: Mapping[str, Outcome | None], cache: ScoreCache) -> None:
        for metric, outcome in outcomes.items():
            state.outcomes[metric] = self._checked(state, metric, outcome)
            cache.put(self._key(state, metric), state.outcomes[metric])
        if any(state.outcomes[metric].status == "error" for metric in outcomes):
            for problem in problems_of([state]):
                log.warning("%s", problem)

    def _checked(self, state: CaseState, metric: str, outcome: Outcome | None) -> Outcome:
        """The outcome, unless the inputs changed meanwhile or its row would break the protocol's schema."""
        try:
            state.inputs.check_unchanged()
            if outcome is None:
                raise CaseError("the worker returned no row")
        except CaseError as error:
            return failure(error)
        return within_schema(state.case.sample_id, metric, self.plan.protocols[metric], outcome)

    def _key(self, state: CaseState, metric: str) -> str:
        """Only what the metric reads is in the key, so that a new prompt or tag costs no scoring."""
        reads = self.plan.metric(metric).reads
        seen = state.case.seen_by(reads)
        fields = {name: value for name, value in seen.fields.items() if name not in PATH_FIELDS}
        digests = inputs_read(state.inputs.digests, reads)
        content = [self._contexts[metric], sorted(seen.paths), digests, fields, seen.converter]
        return sha256_bytes(msgspec.json.encode(content, order="sorted"))

    def _inputs(self) -> dict[str, str]:
        """The videos, and the other inputs that lie under VIDEOS, by their paths from there."""
        listed = {}
        for state in self.states:
            video = state.case.path("video")
            for path, digest in state.inputs.files.items():
                name = os.path.relpath(path, self.plan.root)
                if video in (path, path.parent) or not name.startswith(".."):
                    listed[as_text(name)] = digest
        return listed


def make_setup(plan: Plan, metrics: Sequence[str], batch_size: int | None = None) -> Setup:
    """Fetches and checks the weights that these metrics need."""
    weights = {
        (plan.protocols[name].name, role): weight
        for name in metrics
        for role, weight in plan.protocols[name].weights_for([name]).items()
    }
    files = obtain_for_metrics([(name, plan.protocols[name]) for name in metrics])

    def network(protocol: str, role: str) -> NetworkSetup:
        weight = weights[protocol, role]
        parts = {
            name: NetworkSetup(weights[protocol, part], files[protocol, part])
            for name, part in weight.parts.items()
        }
        return NetworkSetup(weight, files[protocol, role], parts)

    def metric_setup(name: str) -> MetricSetup:
        metric, protocol = plan.metric(name), plan.protocols[name].name
        networks = {slot: network(protocol, role) for slot, role in metric.networks.items()}
        return MetricSetup(metric, networks, providers_of(name, plan.protocols[name]))

    return Setup({name: metric_setup(name) for name in metrics}, batch_size)
