import pytest

from tests.support.vbench import pretend_flow, quick_protocol


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    return quick_protocol(tmp_path_factory.mktemp("protocols") / "quick_vbench")


@pytest.fixture(autouse=True)
def flow_pairs(monkeypatch):
    return pretend_flow(monkeypatch)
