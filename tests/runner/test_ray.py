"""On a real Ray cluster of one node."""

import os
import signal
import tempfile

import psutil
import pytest
import ray

import harness as api
from tests.support.command import FLICKERING, QUICK, harness, rows_of


@pytest.fixture(scope="module")
def cluster():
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
