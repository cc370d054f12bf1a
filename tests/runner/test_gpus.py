"""Old drivers, old cards and CUDA errors, on a stub driver and a stub card."""

import shutil
import subprocess
from contextlib import nullcontext

import numpy as np
import pytest
import torch

import harness as api
from harness.errors import UnavailableError
from harness.runner import local
from harness.runner.environment import resolve_devices
from harness.runner.gpu_health import GpuFaultError, watching_for_faults
from harness.runner.jobs import JobScorer
from tests.support.command import FLICKERING, QUICK, harness, in_process_of_its_own, printed, rows_of
from tests.support.gpus import ILLEGAL_ACCESS, NO_KERNEL, OLD_DRIVER, install_card, install_driver
from tests.support.stub_worker import Script

DRIVER_550 = """
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
"""


@pytest.fixture(autouse=True)
def no_container_engine(monkeypatch):
    """The doctor then asks none of this machine's engines."""
    monkeypatch.setenv("HARNESS_ENGINE", "none")


@pytest.fixture
def one_gpu(result, tmp_path, monkeypatch):
    script = Script(tmp_path / "script")
    install_driver(monkeypatch)
    install_card(monkeypatch)
    monkeypatch.setattr(local, "python_command", lambda module: script.command())
    return script


def device_finding(code):
    return printed("doctor", "-p", "clip_background_v1", code=code)[0]


@pytest.mark.skipif(not shutil.which("cc"), reason="the stub library needs a C compiler")
@pytest.mark.skipif(not str(torch.version.cuda).startswith("13."), reason="torch is not built with CUDA 13")
def test_the_real_torch_on_an_old_driver_names_the_driver_to_install(videos, tmp_path, monkeypatch):
    compile_it = ["cc", "-shared", "-fPIC", "-x", "c", "-o", tmp_path / "libcuda.so.1", "-"]
    subprocess.run(compile_it, input=DRIVER_550, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    done = in_process_of_its_own("run", videos, *QUICK, "-o", tmp_path / "r")
    assert (done.returncode, "Traceback" in done.stderr) == (5, False), done.stderr
    assert "CUDA 12.4" in done.stderr and "driver 580 or newer, or add --device cpu" in done.stderr


def test_the_doctor_reports_an_old_driver_and_the_cpu_still_scores(videos, tmp_path, monkeypatch):
    install_driver(monkeypatch, version=12040)
    install_card(monkeypatch, failure=lambda: OLD_DRIVER)
    found = device_finding(5)
    assert found["status"] == "failed" and "driver 580" in found["detail"]
    harness("run", videos, *QUICK, "--device", "cpu", "-o", tmp_path / "r")


def test_a_driver_that_does_not_start_is_not_taken_for_no_gpu(monkeypatch):
    install_driver(monkeypatch, status=100)  # CUDA_ERROR_NO_DEVICE
    assert resolve_devices("auto") == ["cpu"]
    install_driver(monkeypatch, status=803)  # CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
    assert "CUDA error 803" in device_finding(5)["detail"]


def test_an_old_card_is_named_and_no_weights_are_blamed(one_gpu, videos, tmp_path, monkeypatch):
    one_gpu.reset("card old")
    said = [harness("run", videos, *QUICK, "-o", tmp_path / "r", code=5).output]
    install_card(monkeypatch, capability=(7, 0), failure=lambda: NO_KERNEL)
    said.append(device_finding(5)["detail"])
    with pytest.raises(UnavailableError) as refused:
        api.Scorer("clip_background_v1")
    for text in (*said, str(refused.value)):
        assert "capability 7.0" in text and "sm_75" in text and "--device cpu" in text


@pytest.mark.parametrize(("faults", "status"), [(1, "ok"), (2, "error")])
def test_a_cuda_error_on_the_only_gpu_costs_at_most_its_video(
    one_gpu, result, videos, tmp_path, faults, status
):
    one_gpu.reset(*["01 cuda"] * faults)
    harness("run", videos, *QUICK, "-o", tmp_path / "r", code=int(status == "error"))
    rows = rows_of(tmp_path / "r")
    row = rows.pop("01")
    assert rows.items() < rows_of(result).items()
    assert (row["status"], ILLEGAL_ACCESS in str(row.get("reason"))) == (status, status == "error")
    processes, _, scored = zip(*one_gpu.steps("score"), strict=True)
    assert scored == ("00", "01", "02", "03", "01")
    assert processes[0] == processes[1] != processes[2] == processes[4]


@pytest.mark.parametrize(
    ("message", "raised"),
    [
        ("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm( handle )`", GpuFaultError),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR", GpuFaultError),
        ("mat1 and mat2 shapes cannot be multiplied", RuntimeError),
    ],
)
def test_on_a_gpu_that_still_works_only_cudas_own_errors_are_faults(message, raised, monkeypatch):
    install_card(monkeypatch)
    with pytest.raises(raised) as caught, watching_for_faults("cuda:0"):
        raise RuntimeError(message)
    assert "start this one again" not in str(caught.value)


def test_a_scorer_raises_a_cuda_error_and_gives_no_row(monkeypatch):
    broken = []

    def fail(*_):
        broken.append(True)
        raise torch.AcceleratorError(ILLEGAL_ACCESS)

    install_driver(monkeypatch)
    install_card(monkeypatch, failure=lambda: broken and ILLEGAL_ACCESS)
    monkeypatch.setattr("harness.api.scorer.as_guest", lambda device: nullcontext())
    monkeypatch.setattr("harness.api.scorer.JobScorer", lambda setup, device: JobScorer(setup, "cpu"))
    monkeypatch.setattr("harness.engine.video.VideoScoring.score", fail)
    with (
        api.Scorer("vbench_quality_v1", FLICKERING) as scorer,
        pytest.raises(UnavailableError, match=r"illegal memory access.*start this one again"),
    ):
        scorer.score(np.zeros((2, 8, 8, 3), np.uint8), 8)
