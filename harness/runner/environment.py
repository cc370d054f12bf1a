"""Describe this process's code, libraries and devices, with no host name or path."""

import ctypes
import platform
import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata

from harness import __version__
from harness.errors import InputError, UnavailableError
from harness.files import checksum_listing, sha256_bytes, sha256_file
from harness.locations import PACKAGE
from harness.results.manifest import Environment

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
    "tokenizers",
    "torch",
    "torchvision",
    "transformers",
)


@cache
def code_digest() -> str:
    files = {path.relative_to(PACKAGE).as_posix(): sha256_file(path) for path in PACKAGE.rglob("*.py")}
    return sha256_bytes(checksum_listing(files))


@cache
def library_versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {"python": platform.python_version()} | {
        name: each.version for name, each in found.items() if each
    }


def has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def gpu_count() -> int:
    if not has_cuda_driver():  # this spares the seconds that importing torch takes
        return 0
    import torch

    return torch.cuda.device_count()


def parse_device(choice: str) -> list[int] | None:
    """The GPU numbers that `--device` lists; None if it lists none."""
    if not re.fullmatch(r"auto|cpu|cuda|cuda:[0-9]+(,(cuda:)?[0-9]+)*", choice):
        raise InputError(f"--device {choice}: expected auto, cpu, cuda (every GPU), cuda:0 or cuda:0,1")
    return sorted({int(number) for number in re.findall("[0-9]+", choice)}) or None


def resolve_devices(choice: str) -> list[str]:
    numbers = parse_device(choice)
    count = 0 if choice == "cpu" else gpu_count()
    if not count and choice in ("auto", "cpu"):
        return ["cpu"]
    if max(numbers or [0]) >= count:
        raise UnavailableError(f"--device {choice}: PyTorch sees {count} CUDA devices here")
    return [f"cuda:{number}" for number in numbers or range(count)]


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

    return ", ".join(sorted({torch.cuda.get_device_name(device) for device in devices}))
