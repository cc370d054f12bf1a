"""What the harness asks of each engine, and makes of its answers. The engines and the driver are stubs."""

import json
import os
import sys
from pathlib import Path

import msgspec
import pytest

from harness.runner.container import executor
from harness.runner.container.describe import describe
from harness.runner.container.engines import find_engine
from tests.support.command import QUICK, harness, read_lines
from tests.support.gpus import install_driver, uuid_of

ENGINE = """#!{python} -IS
import json, sys
with open({calls!r}, "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
code, text = next(answer for word, answer in {answers!r}.items() if any(each.endswith(word) for each in sys.argv[1:]))
print(text, end="", file=sys.stderr if code else sys.stdout)
sys.exit(code)
"""
VERSIONS = {"docker": "28.0.1|[name=seccomp]\n", "podman": "4.9.3| \n", "apptainer": "1.3.4\n"}


class StartedError(Exception):
    """The workers would start now."""


class Machine:
    """Its PATH holds only the engines that a test installs."""

    def __init__(self, folder, videos):
        self.folder, self.videos = folder, videos
        (folder / "harness.sif").write_bytes(b"image")

    def install(self, name, version=None, **answers):
        """`answers` holds the exit code and the output for a command that has a word with that ending."""
        probe = (0, VERSIONS[name] if version is None else version)
        usual = {"info": probe, "version": probe, "inspect": (0, json.dumps([{"Id": "0" * 64}]))}
        usual |= {"describe": (0, msgspec.json.encode(describe("cpu")).decode()), "unreadable": (0, "")}
        script = ENGINE.format(
            python=sys.executable, calls=str(self.folder / "calls"), answers=usual | answers
        )
        (self.folder / name).write_text(script)
        (self.folder / name).chmod(0o755)

    def run(self, *options, code=0):
        image = ("--image", self.folder / "harness.sif")
        return harness(
            "run", self.videos, *QUICK, "--container", *image, *options, "-o", self.folder / "r", code=code
        )

    def worker_command(self, *options):
        with pytest.raises(StartedError) as started:
            self.run(*options)
        return started.value.args[0]


@pytest.fixture
def machine(tmp_path, videos, monkeypatch):
    def start(commands, *_):
        if "--workdir" in (command := commands[0]):
            assert os.access(command[command.index("--workdir") + 1], os.W_OK)
        raise StartedError(command)

    (folder := tmp_path / "machine").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("HARNESS_ENGINE", raising=False)
    monkeypatch.setattr(executor, "score_with_processes", start)
    install_driver(monkeypatch, cards=())
    return Machine(folder, videos)


def test_a_docker_client_that_exits_with_0_without_a_daemon_hides_no_podman(machine):
    machine.install("docker", "|[]\n")
    assert "docker does not answer" in machine.run(code=5).output
    machine.install("podman")
    assert find_engine().name == "podman"
    machine.install("docker")
    assert find_engine().name == "docker"


@pytest.mark.parametrize(
    ("engine", "passed"),
    [
        ("docker", '"device={},{}"'),
        ("podman", "gpu={} --device=nvidia.com/gpu={}"),
        ("apptainer", "DEVICES={},{}"),
    ],
)
def test_a_job_passes_in_its_own_cards_by_uuid(machine, monkeypatch, engine, passed):
    """Slurm has given the job the machine's cards 5 and 2, and numbers them from 0."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    install_driver(monkeypatch, cards=(5, 2))
    machine.install(engine)
    both = passed.format(f"GPU-{uuid_of(5)}", f"GPU-{uuid_of(2)}")
    assert both in " ".join(machine.worker_command())
    assert both in " ".join(read_lines(machine.folder / "calls")[-1])  # the call that describes the image
    second = " ".join(machine.worker_command("--device", "cuda:1"))
    assert f"GPU-{uuid_of(2)}" in second and str(uuid_of(5)) not in second
    assert "GPU-" not in " ".join(machine.worker_command("--device", "cpu"))
    assert "2 CUDA devices" in machine.run("--device", "cuda:2", code=5).output


def test_a_slice_of_a_card_keeps_its_name(machine, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"MIG-{uuid_of(7)}")
    install_driver(monkeypatch, cards=(7,))
    machine.install("docker")
    assert f'"device=MIG-{uuid_of(7)}"' in machine.worker_command()


@pytest.mark.parametrize(("traits", "kept"), [("rootless ", True), ("rootless remote", False), (" ", False)])
def test_rootless_podman_keeps_the_users_groups_where_it_can(machine, traits, kept):
    machine.install("podman", f"4.9.3|{traits}\n")
    assert ("--group-add=keep-groups" in machine.worker_command()) == kept


def test_a_file_that_a_rootless_container_cannot_read_is_not_the_videos_fault(machine, videos):
    machine.install("docker", "28.0.1|[name=rootless]", unreadable=(0, "/harness/inputs/0/02.mp4"))
    assert f"cannot read {videos / '02.mp4'}" in machine.run(code=5).output


def test_apptainer_gets_a_tmp_on_disk_which_is_removed(machine):
    machine.install("apptainer")
    command = machine.worker_command()
    assert not Path(command[command.index("--workdir") + 1]).exists()


@pytest.mark.parametrize(
    ("version", "answer", "remedy"),
    [
        (
            12040,
            (125, "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=13.0"),
            "driver 580",
        ),
        (13000, (125, 'could not select device driver "" with capabilities: [[gpu]]'), "Container Toolkit"),
        (13000, (5, "A warning\ncuda:0 (Tesla V100) has compute capability 7.0"), "capability 7.0"),
    ],
)
def test_a_container_that_gets_no_gpu_names_the_real_cause(machine, monkeypatch, version, answer, remedy):
    install_driver(monkeypatch, version=version)
    machine.install("docker", describe=answer)
    said = machine.run(code=5).output
    assert remedy in said and ("Toolkit" in said) == ("Toolkit" in remedy)
