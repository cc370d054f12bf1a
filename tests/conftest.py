import functools

import pytest
from hypothesis import HealthCheck, settings

from harness.demo.scene import Scene
from harness.demo.sets import write_scenes
from tests.support.boards import World
from tests.support.command import QUICK, harness
from tests.support.videos import write_model

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """For fixtures that outlive a test. No test touches the user's own key, cache or weight store."""
    home = tmp_path_factory.mktemp("home")
    (home / "weights").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(home))
        harness("keys", "show")
        yield home


@pytest.fixture(autouse=True)
def home(shared_home, tmp_path_factory, monkeypatch):
    """An empty score cache and trust file, with the shared weights and key."""
    home = tmp_path_factory.mktemp("home")
    (home / "weights").symlink_to(shared_home / "weights")
    (home / "keys").mkdir()
    (home / "keys" / "signing-key.pem").write_bytes((shared_home / "keys" / "signing-key.pem").read_bytes())
    monkeypatch.setenv("HARNESS_HOME", str(home))
    return home


@pytest.fixture
def become(tmp_path_factory, monkeypatch):
    """Switch to the home of another user, who starts with nothing."""
    homes = tmp_path_factory.mktemp("users")
    return lambda name: monkeypatch.setenv("HARNESS_HOME", str(homes / name))


@pytest.fixture
def world(tmp_path, become):
    return World(tmp_path, become)


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The folder of a shipped protocol's small stand-in."""
    from tests.support import protocols

    folder = tmp_path_factory.mktemp("protocols")
    return functools.cache(lambda name: protocols.small(name, folder / f"small_{name}"))


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Two short scenes with masks, and their `cases.jsonl`."""
    folder = tmp_path_factory.mktemp("scenes")
    moving = Scene("moving", 1, object_velocity=(0.15, 0.0), seconds=0.5)
    write_scenes([moving, Scene("frozen", 2, seconds=0.5)], folder, (256, 144), 6)
    return folder


@pytest.fixture
def videos(tmp_path):
    return write_model(tmp_path / "videos", [10, 20, 30, 40])


@pytest.fixture
def result(videos, tmp_path):
    harness("run", videos, *QUICK, "-o", tmp_path / "result")
    return tmp_path / "result"
