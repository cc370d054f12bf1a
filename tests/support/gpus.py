"""Stand-ins for NVIDIA's driver and for what torch does on a card."""

import ctypes
from uuid import UUID

from harness.runner import driver, gpu_health

# Torch's own words.
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040)."
NO_KERNEL = (
    "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be"
)
ILLEGAL_ACCESS = "CUDA error: an illegal memory access was encountered"


def uuid_of(card):
    return UUID(int=0xCAFE0000 + card)


class StubDriver:
    """libcuda as a process sees it whose `cuda:0`, `cuda:1` and so on are these cards of the machine."""

    def __init__(self, cards=(0,), version=13000, status=0):
        self.cards, self.version, self.status = cards, version, status

    def cuInit(self, flags):
        return self.status

    def cuDriverGetVersion(self, version):
        return _answer(version, self.version)

    def cuDeviceGetCount(self, count):
        return _answer(count, len(self.cards))

    def cuDeviceGet(self, device, number):
        return _answer(device, number)

    def cuDeviceGetUuid_v2(self, uuid, device):
        ctypes.memmove(uuid, uuid_of(self.cards[device.value]).bytes, 16)
        return 0


def _answer(pointer, value):
    pointer._obj.value = value
    return 0


def install_driver(patch, **facts):
    patch.setattr(driver, "_library", lambda: StubDriver(**facts))


def install_card(patch, name="Stub card", capability=(9, 0), failure=lambda: None):
    """Every kernel raises the CUDA error that `failure` then names, if it names one."""
    import torch

    def run_kernel(device):
        if message := failure():
            raise torch.AcceleratorError(message)

    patch.setattr(torch.version, "cuda", "13.0")
    patch.setattr(torch.cuda, "get_device_name", lambda device: name)
    patch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    patch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90"])
    patch.setattr(gpu_health, "_run_kernel", run_kernel)
