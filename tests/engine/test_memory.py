import platform

import numpy as np
import psutil
import pytest

from harness.engine import memory
from harness.engine.allocator import release_retained, reusing_memory
from harness.errors import OutOfResourcesError

MEGABYTE = 1 << 20


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is told to retain memory"
)
def test_the_limit_does_not_count_what_the_allocator_merely_retains(tmp_path, monkeypatch):
    with reusing_memory():
        monkeypatch.setattr(memory, "_CGROUP_LIMITS", [tmp_path / "limit"])
        block = np.ones(250 * MEGABYTE, np.uint8)
        release_retained()  # What earlier tests have freed would count as room.
        (tmp_path / "limit").write_text(str(psutil.Process().memory_info().rss + 50 * MEGABYTE))
        with pytest.raises(OutOfResourcesError, match="a test needs"):
            memory.require_memory(200 * MEGABYTE, "a test", "cpu")
        del block
        assert memory.memory_limit("cpu") < 200 * MEGABYTE
        memory.require_memory(200 * MEGABYTE, "a test", "cpu")
