import pytest
import torch

from benchmarks import pretend_cuda as pretending
from harness.networks.kernels.routes import Route, processor_route

_CAPABILITIES = {Route.PLAIN: "DEFAULT", Route.AVX2: "AVX2", Route.AVX512: "AVX512"}


@pytest.fixture
def force_route(monkeypatch):
    """Take another processor's route. The libraries still run it with this processor's instructions."""

    def force(route):
        if route is not Route.PLAIN and not torch.backends.mkldnn.is_available():
            pytest.skip("this torch has no oneDNN")
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: _CAPABILITIES[route])
        assert processor_route() is route

    return force


@pytest.fixture(params=list(Route), ids=lambda route: route.value)
def route(request, force_route):
    force_route(request.param)
    return request.param


@pytest.fixture
def pretend_cuda():
    """`make test-install` runs these tests on the lowest torch too, which the pretend device does not support."""
    if not hasattr(torch._C, "_ensureCUDADeviceGuardSet"):
        pytest.skip("this torch cannot pretend to have a GPU")
    return pretending.pretend_cuda
