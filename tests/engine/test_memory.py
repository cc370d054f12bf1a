import platform
import subprocess
import sys

import pytest

# This needs a process of its own: what glibc retains depends on all that the process has done before.
PROGRAM = """
import pathlib, sys, numpy, psutil, pytest
from harness.engine import memory
from harness.engine.allocator import reusing_memory
from harness.errors import OutOfResourcesError

MEGABYTE, limit = 1 << 20, pathlib.Path(sys.argv[1])
memory._CGROUP_LIMITS = [limit]
with reusing_memory():
    block = numpy.ones(250 * MEGABYTE, numpy.uint8)
    limit.write_text(str(psutil.Process().memory_info().rss + 50 * MEGABYTE))
    with pytest.raises(OutOfResourcesError, match="a test needs"):
        memory.require_memory(200 * MEGABYTE, "a test", "cpu")
    del block
    assert memory.memory_limit("cpu") < 200 * MEGABYTE
    memory.require_memory(200 * MEGABYTE, "a test", "cpu")
"""


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is told to retain memory"
)
def test_the_limit_does_not_count_what_the_allocator_merely_retains(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path / "limit"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
