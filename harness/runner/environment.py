"""Describe this process's code, libraries and devices, with no host name or path."""

import platform
import re
from collections.abc import Callable, Sequence
from functools import cache
from glob import glob
from importlib import metadata

from harness import __version__
from harness.errors import InputError, UnavailableError
from harness.files import checksum_listing, sha256_bytes
from harness.locations import PACKAGE
from harness.results.manifest import Environment
from harness.runner.driver import visible_gpu_count
from harness.runner.gpu_health import explaining_failure, require_usable

_LIBRARIES = (
    "av",
    "numpy",
    "onnxruntime",
    "opencv-python",
    "opencv-python-headless",
    "pillow",
    "pyiqa",
    "sam2",
    "sentencepiece",
    "timm",
    "tokenizers",
    "torch",
    "torchvision",
    "transformers",
)


@cache
def code_digest() -> str:
    names = glob("**/*.py", root_dir=PACKAGE, recursive=True)  # noqa: PTH207
    files = {name: sha256_bytes((PACKAGE / name).read_bytes()) for name in names}
    return sha256_bytes(checksum_listing(files))


@cache
def library_versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {"python": platform.python_version()} | {
        name: each.version for name, each in found.items() if each
    }


def gpu_count() -> int:
    """Torch's own count is 0 under a driver that is too old for it, which would pass for a machine with no GPU."""
    if not (count := visible_gpu_count()):  # this spares the seconds that importing torch takes
        return 0
    import torch

    return count if torch.version.cuda else 0


def parse_device(choice: str) -> list[int] | None:
    """The GPU numbers that `--device` lists; None if it lists none."""
    if not re.fullmatch(r"auto|cpu|cuda|cuda:[0-9]+(,(cuda:)?[0-9]+)*", choice):
        raise InputError(f"--device {choice}: expected auto, cpu, cuda (every GPU), cuda:0 or cuda:0,1")
    return sorted({int(number) for number in re.findall("[0-9]+", choice)}) or None


def choose_gpus(choice: str, count_gpus: Callable[[], int]) -> list[int]:
    """The numbers of the GPUs that `--device` selects; none if it selects the CPU."""
    numbers = parse_device(choice)
    count = 0 if choice == "cpu" else count_gpus()
    if choice not in ("auto", "cpu") and max(numbers or [0]) >= count:
        raise UnavailableError(f"--device {choice}: there are {count} CUDA devices to use here")
    return numbers or list(range(count))


def resolve_devices(choice: str) -> list[str]:
    return [f"cuda:{number}" for number in choose_gpus(choice, gpu_count)] or ["cpu"]


def first_usable_device(choice: str) -> str:
    """For work that is done in this process, on one device."""
    device = resolve_devices(choice)[0]
    require_usable(device)
    return device


def describe_environment(devices: Sequence[str]) -> Environment:
    on_cpu = devices[0] == "cpu"
    return Environment(
        harness_version=__version__,
        code_digest=code_digest(),
        execution="native",
        image=None,
        device_class="cpu" if on_cpu else "cuda",
        device_name=platform.machine() if on_cpu else _gpu_names(devices),
        libraries=library_versions(),
    )


def _gpu_names(devices: Sequence[str]) -> str:
    import torch

    with explaining_failure(devices[0]):
        return ", ".join(sorted({torch.cuda.get_device_name(device) for device in devices}))
