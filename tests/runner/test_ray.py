"""On a real Ray cluster of two nodes, both on this machine's loopback address. Their GPUs are stubs."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest
import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray.cluster_utils import Cluster

from harness import HarnessError
from harness.runner import cluster as executor
from tests.support.command import QUICK, harness, in_process_of_its_own, rows_of
from tests.support.packages import Package, edit
from tests.support.stub_worker import Script


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Its rule has a bug, and its folder is on the path of the cluster's nodes."""
    package = Package(tmp_path_factory.mktemp("package"), "buggy_on_ray")
    edit(package.rule, "statistics.fmean(self.values)", "1 / 0")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", package.environment()["PYTHONPATH"])
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
        patch.syspath_prepend(package.folder)
        yield package


@pytest.fixture(scope="module")
def client_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(package, client_port):
    """The head's address. Only the second node has a GPU."""
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
    ):  # for short socket paths
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.delenv("OMP_NUM_THREADS", raising=False)
        # With this off, Ray keeps to loopback and does not look for the machine's outward address.
        patch.setenv(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, "0")
        patch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
        # Even with the dashboard and the statistics off, this process would ask cloud metadata servers.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        nodes = Cluster(enable_token_auth=False)
        common = {"node_ip_address": "127.0.0.1", "include_dashboard": False, "include_log_monitor": False}
        try:
            nodes.add_node(num_cpus=1, no_monitor=True, ray_client_server_port=client_port, **common)
            nodes.add_node(num_cpus=2, num_gpus=1, **common)
            ray.init(nodes.address, log_to_driver=False)
            yield nodes.address
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def script(tmp_path, monkeypatch):
    script = Script(tmp_path / "script").reset()

    class Worker(executor.Worker):
        def __init__(self, device):
            super().__init__(device)
            script.install()

        def load(self, *arguments):
            script.note("node", ray.get_runtime_context().get_node_id())
            script.note("threads", os.environ["OMP_NUM_THREADS"])
            return super().load(*arguments)

        def score(self, turn):
            # Neither node may do all of the work before the other has started.
            patience = time.monotonic() + 60
            while self._device == "cpu" and len(script.steps("node")) < 2 and time.monotonic() < patience:
                time.sleep(0.01)
            return super().score(turn)

    monkeypatch.setattr(executor, "Worker", Worker)
    return script


@pytest.fixture
def run(cluster, videos, tmp_path):
    def run(*options, code=0):
        return harness(
            "run", videos, *QUICK, "--no-cache", "--ray", cluster, *options, "-o", tmp_path / "ray", code=code
        )

    return run


def test_two_nodes_give_the_rows_of_a_serial_run_though_a_worker_dies(run, script, result, tmp_path):
    script.reset("01 SIGKILL")
    run("--device", "cpu")
    assert rows_of(tmp_path / "ray") == rows_of(result)
    assert len({node for _, _, node in script.steps("node")}) == 2
    assert sorted(video for _, _, video in script.steps("score")) == ["00", "01", "01", "02", "03"]


def test_a_gpu_worker_has_its_nodes_cores_decodes_ahead_and_is_replaced(run, script, result, tmp_path):
    script.reset("01 cuda")
    run()
    assert rows_of(tmp_path / "ray") == rows_of(result)
    assert [count for _, _, count in script.steps("threads")] == ["2", "2"]
    steps = [step[1:] for step in script.steps("decode", "score")]
    assert steps.index(("decode", "01")) < steps.index(("score", "00"))


def test_a_bug_on_a_node_stops_the_run_with_its_traceback(cluster, package, videos, tmp_path):
    with pytest.raises(RuntimeError, match=r"(?s)rule\.py.*ZeroDivisionError"):
        harness(
            "run", videos, "-p", package.protocol, "--ray", cluster, "--device", "cpu", "-o", tmp_path / "r"
        )


def test_a_busy_cluster_is_called_busy(run, monkeypatch):
    @ray.remote(num_gpus=1, num_cpus=0)
    class Other:
        def ready(self):
            pass

    ray.get((other := Other.remote()).ready.remote())
    monkeypatch.setattr(executor, "_QUIET_SECONDS", 0.1)
    monkeypatch.setattr(executor, "_PLACEMENT_SECONDS", 0.1)
    said = run(code=5).output
    ray.kill(other)
    assert "is busy" in said and "installed" not in said


def test_another_version_of_ray_is_a_message(cluster, videos, tmp_path):
    older = "import ray, harness.cli; ray.__version__ = '2.40.0'; harness.cli.main()"
    command = [sys.executable, "-c", older, "run", videos, *QUICK, "--ray", cluster, "-o", tmp_path / "r"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (5, False), done.stderr
    assert "Ray: 2.40.0" in done.stderr and f"Ray: {ray.__version__}" in done.stderr


def test_a_ray_client_address_gives_the_same_rows(cluster, client_port, result, videos, tmp_path):
    options = ("--no-cache", "--ray", f"ray://127.0.0.1:{client_port}", "--device", "cpu")
    done = in_process_of_its_own("run", videos, *QUICK, *options, "-o", tmp_path / "r")
    assert done.returncode == 0, done.stderr
    assert rows_of(tmp_path / "r") == rows_of(result)


def test_a_cluster_without_a_gpu_now_never_scores_on_cpus_in_silence(run, monkeypatch):
    """Ray lists only the head until the first worker has been asked for, as if the GPU's node were added then."""
    nodes, labels, listings = ray.nodes(), {}, []
    head = next(node for node in nodes if "GPU" not in node["Resources"])
    monkeypatch.setattr(ray, "nodes", lambda: listings.pop() if listings else [head | {"Labels": labels}])
    assert "scored on CPUs" in run().output
    assert "has no GPU" in run("--device", "cuda", code=5).output
    labels[ray._raylet.RAY_NODE_GROUP_KEY] = "head"
    assert "Add --device cuda" in run(code=5).output
    listings += [nodes, ray.nodes()]
    monkeypatch.setattr(executor.RayExecutor, "_describe", lambda *_: None)
    assert executor.RayExecutor(ray, "cuda")._shapes == [{"num_gpus": 1, "num_cpus": 2}]


@pytest.mark.parametrize(("cause", "tries"), [("Starting Ray client server failed.", 5), ("timeout", 1)])
def test_only_a_client_server_that_died_is_tried_again(cause, tries, monkeypatch):
    failing = mock.Mock(side_effect=ConnectionAbortedError(cause))
    monkeypatch.setattr(ray, "init", failing)
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with pytest.raises(HarnessError, match=cause), executor.ray_executor("ray://127.0.0.1:1", "cpu"):
        pass
    assert failing.call_count == tries
