"""Recognise a failed allocation, whichever library made it."""

import errno
import re
import sys

# torch on the CPU, OpenCV, ONNX Runtime and C++ itself have no exception type for it.
_FAILED_ALLOCATION = re.compile(
    r"DefaultCPUAllocator: |\(-4:Insufficient memory\)|Failed to allocate memory|std::bad_alloc"
)


def is_out_of_gpu_memory(error: Exception) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(error, torch.OutOfMemoryError)


def is_out_of_memory(error: Exception) -> bool:
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or is_out_of_gpu_memory(error)
        or bool(_FAILED_ALLOCATION.search(str(error)))
    )
