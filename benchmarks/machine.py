"""What a figure was measured on."""

import platform
import time
from pathlib import Path

import psutil
import torch

from harness.networks.kernels.linear import Linear
from harness.networks.kernels.routes import processor_route

# Linux's names of the features that decide the speed of float32 products.
_VECTOR_FEATURES = {"avx2": "AVX2", "fma": "FMA", "avx512f": "AVX-512", "asimd": "Neon", "sve": "SVE"}
# These keep torch, oneDNN, MKL and OpenCV from using anything newer than AVX2.
AVX2_CAPS = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}


def describe_processor(cpuinfo: str) -> str:
    """A virtual machine often hides the model's name, so its family and model numbers are given too."""
    lines = (line.partition(":") for line in cpuinfo.split("\n\n")[0].splitlines())
    fields = {name.strip(): value.strip() for name, _, value in lines}
    name = fields.get("model name", platform.machine())
    if "cpu family" in fields:
        name += f" (family {fields['cpu family']}, model {fields['model']})"
    flags = (fields.get("flags") or fields.get("Features", "")).split()
    features = [shown for flag, shown in _VECTOR_FEATURES.items() if flag in flags]
    return f"{name} with {', '.join(features) or 'no known vector features'}"


def describe_machine(device: str) -> str:
    processor = describe_processor(Path("/proc/cpuinfo").read_text())
    kernels = (
        f"the {processor_route().value} kernels" if device == "cpu" else torch.cuda.get_device_name(device)
    )
    return (
        f"{processor}; {kernels}; {torch.get_num_threads()} threads; "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; torch {torch.__version__}.\n"
        f"Its best float32 matrix product runs at {_matrix_rate(device):.0f} GFLOP/s."
    )


def _matrix_rate(device: str) -> float:
    left, right = torch.rand(2, 2048, 2048, device=device)
    linear, best = Linear(right, right[0]), float("inf")
    for product in [linear, left.matmul] * 5:
        start = time.perf_counter()
        product(left).sum().item()
        best = min(best, time.perf_counter() - start)
    return 2 * 2048**3 / best / 1e9
