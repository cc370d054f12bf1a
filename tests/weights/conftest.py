import os
import socket

import pytest
from huggingface_hub import constants

from tests.weights.server import Server, serving


@pytest.fixture(autouse=True)
def isolated(home, tmp_path, monkeypatch):
    """The store and the hub's cache start empty, and a test fails if it looks up any other host than loopback."""
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_TOKEN", "made-up-token")
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
            monkeypatch.delenv(name)
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"the test would have contacted {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that downloads would have slept."""
    seconds = []
    monkeypatch.setattr("harness.weights.transfer.sleep", seconds.append)
    return seconds


@pytest.fixture
def server():
    with serving(Server()) as running:
        yield running


@pytest.fixture
def second():
    with serving(Server()) as running:
        yield running


@pytest.fixture
def hub(server, monkeypatch):
    """The same server, in the place of the hub."""
    template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", server.address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)  # It would make requests of its own.
    return server


@pytest.fixture
def closed_port():
    """An address that is ours, and at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
