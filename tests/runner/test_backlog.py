"""Which worker gets which job."""

from hypothesis import given
from hypothesis import strategies as st

from harness.inputs.case import Case
from harness.inputs.frames import VideoInfo
from harness.runner.backlog import Backlog
from harness.runner.work import Job


def jobs_of(lengths):
    return [
        Job(Case(str(at), "v", {}, {}), {}, VideoInfo(8, 8, each, 8), {}) for at, each in enumerate(lengths)
    ]


@given(st.lists(st.tuples(st.integers(1, 9), st.sampled_from("abc")), max_size=20))
def test_whoever_asks_gets_a_job_until_each_was_given_once(draws):
    jobs = jobs_of(length for length, _ in draws)
    backlog = Backlog(jobs)
    given_out = [backlog.next_turn(worker).job.case.sample_id for _, worker in draws]
    assert sorted(given_out, key=int) == [job.case.sample_id for job in jobs]


def test_a_worker_is_told_its_next_jobs_and_a_retry_comes_last_and_alone():
    jobs = jobs_of([9, 8, 7, 6, 5, 4])
    backlog = Backlog(jobs)
    first = backlog.next_turn("a")
    assert (first.job, first.upcoming) == (jobs[0], jobs[1:4])
    backlog.retry(first.job)
    turns = [backlog.next_turn("a") for _ in jobs]
    assert [turn.job for turn in turns] == [*jobs[1:], jobs[0]]
    assert [len(turn.upcoming) for turn in turns] == [3, 3, 2, 1, 0, 0]
