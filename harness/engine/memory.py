"""How much memory there is, and what becomes of a video that needs more."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.engine.allocator import release_retained
from harness.errors import OutOfResourcesError
from harness.exhaustion import is_out_of_gpu_memory, is_out_of_memory

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit(device: str) -> int:
    if device != "cpu":
        import torch

        return int(torch.cuda.get_device_properties(device).total_memory)
    import psutil  # a run that computes nothing need not wait for it

    limits = [psutil.virtual_memory().available]
    for path in _CGROUP_LIMITS:
        with suppress(
            OSError, ValueError
        ):  # it is absent outside a container, and "max" if there is no limit
            limits.append(int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return int(min(limits))


def require_memory(needed: int, purpose: str, device: str) -> None:
    """Refuse an allocation that cannot fit, before the system kills the process for it."""
    if needed <= memory_limit(device):
        return
    release_retained()  # the system counts what the allocator keeps for reuse as taken
    if needed > (room := memory_limit(device)):
        raise OutOfResourcesError(
            f"frames too large: {purpose} needs {needed / 2**30:.1f} GiB, and {device.partition(':')[0]} has "
            f"{room / 2**30:.1f} GiB; nothing is downscaled"
        )


@contextmanager
def exhaustion_as_case_error() -> Iterator[None]:
    """Turn a failed allocation, by any library, into the failure of one video's rows."""
    try:
        yield
    except Exception as error:
        if is_out_of_gpu_memory(error):
            raise OutOfResourcesError(
                "the GPU ran out of memory on a batch of one; nothing is downscaled"
            ) from None
        if is_out_of_memory(error):
            raise OutOfResourcesError("this machine ran out of memory; nothing is downscaled") from None
        raise
