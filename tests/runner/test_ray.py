"""On a real Ray cluster of one node."""

import os
import signal
import tempfile

import psutil
import pytest
import ray

import harness as api
from tests.support.command import FLICKERING, QUICK, harness, rows_of
from tests.support.packages import Package, edit


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Its rule has a bug, and its folder is on the path of the cluster's node."""
    package = Package(tmp_path_factory.mktemp("package"), "buggy_on_ray")
    edit(package.rule, "statistics.fmean(self.values)", "1 / 0")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", package.environment()["PYTHONPATH"])
        patch.syspath_prepend(package.folder)
        yield package


@pytest.fixture(scope="module")
def cluster(package):
    with tempfile.TemporaryDirectory() as folder:  # socket paths must be short
        context = ray.init(
            "local",
            num_cpus=1,
            include_dashboard=False,
            _temp_dir=folder,
            _node_ip_address="127.0.0.1",
            object_store_memory=10**8,
        )
        yield context.address_info["gcs_address"]
        ray.shutdown()


def test_ray_gives_the_rows_of_a_serial_run(cluster, result, videos, tmp_path):
    harness("run", videos, *QUICK, "--no-cache", "--ray", cluster, "-o", tmp_path / "ray")
    assert rows_of(tmp_path / "ray") == rows_of(result)


def test_a_dead_workers_cases_run_again(cluster, result, videos, tmp_path):
    killed = []

    def kill_once(done, total):
        if done and not killed:
            killed.extend(
                each
                for each in psutil.Process().children(recursive=True)
                if each.name().startswith("ray::Worker")
            )
            for worker in killed:
                os.kill(worker.pid, signal.SIGKILL)

    options = api.Options(cache=False, ray=cluster, progress=kill_once)
    api.evaluate(videos, ["vbench_quality_v1"], tmp_path / "ray", metrics=[FLICKERING], options=options)
    assert killed
    assert rows_of(tmp_path / "ray") == rows_of(result)


def test_a_bug_on_a_node_stops_the_run_with_its_traceback(cluster, package, videos, tmp_path):
    with pytest.raises(RuntimeError, match=r"(?s)rule\.py.*ZeroDivisionError"):
        harness("run", videos, "-p", package.protocol, "--ray", cluster, "-o", tmp_path / "ray")
