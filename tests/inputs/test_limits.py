"""Input past a limit is refused under a 4 GB cap. `make bench` times it."""

import resource

import pytest

from benchmarks.oversized import OVERSIZED, write_oversized
from tests.support.command import in_process_of_its_own


@pytest.mark.parametrize("kind", OVERSIZED)
def test_oversized_input_is_refused(tmp_path, kind):
    done = in_process_of_its_own(
        *write_oversized(kind, tmp_path),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert done.returncode in (1, 2) and "Traceback" not in done.stderr
    assert "limit" in done.stderr
