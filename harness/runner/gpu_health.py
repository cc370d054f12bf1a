"""Find out whether a GPU can score, and recognise when it has stopped doing so."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import UnavailableError
from harness.runner.driver import UnusableGpuError, require_driver_for

# How torch words the failures of CUDA and of its libraries. Only some have an exception type of their own.
_CUDA_FAILURE = re.compile(r"(CUDA|CUDA driver|cuDNN|cuFFT|cusolver) error: [\w '()-]*\w")


class GpuFaultError(UnavailableError):
    """CUDA failed in the middle of the work. `brief` names the failure, and is fit to publish in a row."""

    def __init__(self, brief: str, advice: str = "") -> None:
        super().__init__(f"the GPU failed ({brief}){advice}")
        self.brief = brief


def require_usable(device: str) -> None:
    """Run one real kernel, since a driver lists cards that it or PyTorch cannot run anything on.

    The process then holds memory on that GPU, so only the process that will score should call this.
    """
    if device != "cpu":
        with explaining_failure(device):
            _run_kernel(device)


@contextmanager
def explaining_failure(device: str) -> Iterator[None]:
    """Turn what torch raises on its first use of a GPU into the cause and the way out."""
    try:
        yield
    except Exception as error:  # Torch has several types for these failures, with no other base.
        import torch

        if torch.version.cuda:
            require_driver_for(int(torch.version.cuda.partition(".")[0]))
        if "no kernel image" not in str(error):
            cause = str(error).partition("\n")[0].rstrip(".")
            remedy = "See whether nvidia-smi shows it as busy or faulty, and choose another GPU"
            raise UnusableGpuError(f"{device} cannot run a kernel: {cause}", remedy) from None
        major, minor = torch.cuda.get_device_capability(device)
        raise UnusableGpuError(
            f"{device} ({torch.cuda.get_device_name(device)}) has compute capability {major}.{minor}, and "
            f"this PyTorch has kernels only for {', '.join(torch.cuda.get_arch_list())}",
            "Use a card of those kinds, or a build of PyTorch that supports this one",
        ) from None


@contextmanager
def watching_for_faults(device: str) -> Iterator[None]:
    """Raise a GpuFaultError in place of any exception that a failure of CUDA lies behind.

    After some failures, such as an illegal memory access, CUDA refuses all work until the process ends. The
    first sign may be any library's exception, so the GPU itself is asked whether it still works.
    """
    try:
        yield
    except Exception as error:
        if device == "cpu":
            raise
        lasting = _current_failure(device)
        if not (brief := _failure_in(error) or lasting):
            raise
        advice = ". CUDA cannot recover within a process, so start this one again" if lasting else ""
        raise GpuFaultError(brief, advice) from error


def _current_failure(device: str) -> str | None:
    try:
        _run_kernel(device)
    except RuntimeError as error:
        return _failure_in(error)
    return None


def _failure_in(error: Exception) -> str | None:
    found = _CUDA_FAILURE.search(str(error))
    return found[0] if found else None


def _run_kernel(device: str) -> None:
    import torch

    torch.ones(2, device=device).sum().item()  # Reading the result waits for the kernel, and for its error.
