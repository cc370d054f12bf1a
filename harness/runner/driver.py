"""Ask NVIDIA's driver which GPUs this process may use. This needs no torch, and takes no memory on any GPU."""

import ctypes
import os
from uuid import UUID

from harness.errors import UnavailableError

_OLDEST_DRIVERS = {12: 525, 13: 580}  # for each major version of CUDA
_MEANS_NO_GPU = (34, 100)  # CUDA_ERROR_STUB_LIBRARY and CUDA_ERROR_NO_DEVICE


class UnusableGpuError(UnavailableError):
    """There is a GPU, but nothing can be scored on it. Its message ends with the way out."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}. {remedy}, or add --device cpu")


def has_cuda_driver() -> bool:
    return _library() is not None


def visible_gpu_count() -> int:
    """The driver applies CUDA_VISIBLE_DEVICES, and leaves out what a scheduler's cgroup hides."""
    driver = _library()
    if driver is None or (status := driver.cuInit(0)) in _MEANS_NO_GPU:
        return 0
    _check(status)
    count = ctypes.c_int()
    _check(driver.cuDeviceGetCount(ctypes.byref(count)))
    return count.value


def gpu_uuid(number: int) -> str:
    """The name of the visible GPU `cuda:NUMBER` that means the same card to every process on this machine."""
    driver, device, raw = _library(), ctypes.c_int(), ctypes.create_string_buffer(16)
    assert driver is not None
    if not hasattr(driver, "cuDeviceGetUuid_v2"):  # It came with CUDA 11.4.
        require_driver_for(min(_OLDEST_DRIVERS))
    _check(driver.cuDeviceGet(ctypes.byref(device), number))
    _check(driver.cuDeviceGetUuid_v2(raw, device))
    uuid = UUID(bytes=raw.raw)
    # The driver gives no prefix. A scheduler assigns a slice of a card by its whole name.
    return f"MIG-{uuid}" if f"MIG-{uuid}" in os.environ.get("CUDA_VISIBLE_DEVICES", "") else f"GPU-{uuid}"


def require_driver_for(cuda_major: int) -> None:
    """Raise an UnusableGpuError if the driver is too old for programs built with that version of CUDA."""
    driver, version = _library(), ctypes.c_int()
    if driver is None:
        return
    _check(driver.cuDriverGetVersion(ctypes.byref(version)))
    major, minor = divmod(version.value // 10, 100)
    if major < cuda_major:
        oldest = _OLDEST_DRIVERS.get(cuda_major)
        raise UnusableGpuError(
            f"the NVIDIA driver is too old: it runs CUDA {major}.{minor}, and PyTorch needs CUDA {cuda_major}",
            f"Install driver {oldest} or newer" if oldest else "Install a newer driver",
        ) from None


def _library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def _check(status: int) -> None:
    if status:
        raise UnusableGpuError(
            f"the NVIDIA driver does not work (CUDA error {status})",
            "See what nvidia-smi says, and restart the machine if the driver was just updated",
        )
