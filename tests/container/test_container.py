"""The real Dockerfile on a real engine.

The base is $BASE if that is set. Otherwise it is a minimal Debian, which needs root and debootstrap.
"""

import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from harness.runner.container import executor
from harness.runner.container.engines import ContainerEngine, find_engine
from tests.support.command import (
    COMMAND,
    QUICK,
    cache_entries,
    harness,
    printed,
    read_lines,
    rows_of,
    write_lines,
)
from tests.support.videos import write_model

pytestmark = pytest.mark.container
IMAGE, LOCAL_BASE = "localhost/worldatlas-harness:test", "localhost/worldatlas-harness-base:test"


def output_of(*command):
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def engine():
    return find_engine(among=("docker", "podman")).name


@pytest.fixture(scope="module")
def base(engine, tmp_path_factory):
    if "BASE" in os.environ:
        return os.environ["BASE"]
    if not output_of(engine, "images", "--quiet", LOCAL_BASE):
        root = tmp_path_factory.mktemp("base") / "root"
        mirror = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
        output_of("debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", root, mirror)
        output_of("tar", "-C", root, "-cf", root.with_suffix(".tar"), ".")
        output_of(engine, "import", root.with_suffix(".tar"), LOCAL_BASE)
    return LOCAL_BASE


@pytest.fixture(scope="module", autouse=True)
def image(engine, base):
    """The build reaches packages as this machine does. The image keeps none of those settings."""
    extra = ["--network", "host"]
    if engine == "podman":  # its builds ask for more than some machines allow
        extra += ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
    if engine == "podman" and (certificates := ssl.get_default_verify_paths().cafile):
        (settings := Path(os.environ["HARNESS_HOME"], "pip.conf")).write_text(
            "[global]\ncert = /run/host.crt\n"
        )
        extra += ["--volume", f"{certificates}:/run/host.crt:ro", "--volume", f"{settings}:/etc/pip.conf:ro"]
    harness("image", "build", "--tag", IMAGE, "--base", base, "--", *extra)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_IMAGE", IMAGE)
        yield IMAGE


@pytest.fixture(params=["oci", "apptainer"])
def chosen(request, engine, tmp_path_factory):
    """The options that select each kind of engine."""
    if request.param == "oci":
        return ("--container",)
    if not shutil.which("apptainer"):
        pytest.skip("apptainer is not installed")
    file = tmp_path_factory.getbasetemp() / "harness.sif"
    if not file.exists():
        output_of(engine, "save", "-o", archive := file.with_suffix(".tar"), IMAGE)
        output_of("apptainer", "build", "--mksquashfs-args", "-noD -noF", file, f"docker-archive:{archive}")
        archive.unlink()
    return ("--container", "--engine", "apptainer", "--image", file)


def test_the_demo_gives_the_native_scores(tmp_path, engine):
    harness("demo", "--container", "--videos", tmp_path / "scenes", "-o", tmp_path / "inside")
    verified = printed("verify", tmp_path / "inside")
    (environment,) = verified["manifest"]["environments"]
    assert (environment["execution"], environment["image"]) == (
        "container",
        find_engine(engine).image(IMAGE).digest,
    )
    assert (tmp_path / "inside" / "scores.jsonl").stat().st_uid == os.getuid()
    cases = ("--cases", tmp_path / "scenes" / "cases.jsonl")
    native = printed("reproduce", tmp_path / "inside", tmp_path / "scenes", *cases, "-o", tmp_path / "native")
    print({name: each["largest_difference"] for name, each in native["metrics"].items()})
    assert [each["compared"] for each in native["metrics"].values()] == [4, 4]


def test_the_image_has_one_cv2_no_compiler_and_no_root(engine):
    script = "id -u; ls /opt/venv/lib/*/site-packages | grep -ci '^opencv.*dist-info'; command -v cc gcc || echo none"
    assert output_of(
        engine, "run", "--rm", "--network=none", "--entrypoint=sh", IMAGE, "-c", script
    ).split() == ["10001", "1", "none"]
    modules = (
        "import ray, harness.networks.q_align, harness.networks.musiq, harness.networks.rtmpose; print('ok')"
    )
    assert (
        output_of(engine, "run", "--rm", "--network=none", "--entrypoint=python", IMAGE, "-c", modules)
        == "ok\n"
    )


LOOK_AROUND = """
import json, os, socket
files = [os.path.join(folder, name) for folder, _, names in os.walk("/harness") for name in names]
def writable(path):
    try:
        open(path, "ab").close()
    except OSError:
        return False
    return True
status = dict(line.split(":\\t", 1) for line in open("/proc/self/status") if ":\\t" in line)
print(json.dumps({
    "interfaces": [line.split(":")[0].strip() for line in open("/proc/net/dev") if ":" in line],
    "files": len(files),
    "writable": [path for path in [*files, "/opt/harness/new"] if writable(path)],
    "keys": [path for path in files if b"PRIVATE KEY" in open(path, "rb").read()] + ["host"] * os.path.exists(%r),
    "capabilities": int(status["CapEff"], 16),
}))
"""


def test_the_container_has_no_network_no_write_access_and_no_key(chosen, videos, tmp_path, monkeypatch):
    """The worker's own command, with its own mounts, runs another program first. The key lies beside the videos."""
    monkeypatch.setenv("HARNESS_HOME", str(videos / ".home"))
    key, seen, score = printed("keys", "show")["private_key_file"], [], executor.score_with_processes

    def look_then_score(commands, *others):
        seen.append(json.loads(output_of(*commands[0][:-3], "-c", LOOK_AROUND % key)))
        return score(commands, *others)

    monkeypatch.setattr(executor, "score_with_processes", look_then_score)
    harness("run", videos, *QUICK, *chosen, "-o", tmp_path / "r")
    assert seen[0].pop("files") >= 4
    assert seen == [{"interfaces": ["lo"], "writable": [], "keys": [], "capabilities": 0}]


def test_a_file_that_the_container_may_not_read_is_named(engine, videos, tmp_path, monkeypatch):
    """Without capabilities, the container's user 0 is refused another user's file, as in a rootless engine."""
    if os.getuid():
        pytest.skip("only root can give a file away")
    os.chown(videos / "02.mp4", 1234, 1234)
    (videos / "02.mp4").chmod(0o640)
    monkeypatch.setattr(executor, "find_engine", lambda name: ContainerEngine(engine, rootless=True))
    said = harness("run", videos, *QUICK, "--container", "-o", tmp_path / "r", code=5).output
    assert f"cannot read {videos / '02.mp4'}" in said


def test_awkward_paths_and_outside_cases(chosen, result, videos, tmp_path):
    folder = shutil.copytree(videos, tmp_path / 'a b,c:d "e"')
    (folder / "01.mp4").unlink()
    (folder / "01.mp4").symlink_to(videos / "01.mp4")
    paths = ["00.mp4", "01.mp4", "../videos/02.mp4", str(videos / "03.mp4")]
    cases = write_lines(
        tmp_path / "c.jsonl", [{"sample_id": f"{at:02}", "video": path} for at, path in enumerate(paths)]
    )
    harness("run", folder, "--cases", cases, *QUICK, *chosen, "-o", tmp_path / "r")
    assert rows_of(tmp_path / "r") == rows_of(result)
    harness("reproduce", result, videos, *chosen, "-o", tmp_path / "audit")


def test_ctrl_c_stops_the_container_and_the_run_resumes(engine, tmp_path, home):
    videos = write_model(tmp_path / "videos", range(1, 60))
    command = [*COMMAND, "run", videos, "-p", "clip_background_v1", "--container", "-o", tmp_path / "r"]
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, start_new_session=True, preexec_fn=interruptible) as process:
        while process.poll() is None and not cache_entries(home):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 130
    assert not output_of(engine, "ps", "--quiet", "--filter", f"ancestor={IMAGE}")
    assert re.search(r"\d+ of 59 cases need no scoring", harness(*command[len(COMMAND) :]).output)
    assert len(read_lines(tmp_path / "r" / "scores.jsonl")) == 59


def test_an_image_with_another_protocol_is_refused(engine, videos, tmp_path):
    (tmp_path / "context").mkdir()
    (tmp_path / "context" / "Dockerfile").write_text(
        f"FROM {IMAGE}\nUSER root\nRUN echo '# edited' >> /opt/harness/protocols/vbench_quality_v1/protocol.yaml\n"
    )
    output_of(engine, "build", "--network=none", "--tag", f"{IMAGE}-edited", tmp_path / "context")
    harness("run", videos, *QUICK, "--container", "--image", f"{IMAGE}-edited", "-o", tmp_path / "r", code=4)


def test_a_missing_image_or_engine_says_what_to_run(videos, tmp_path, monkeypatch):
    run = ("run", videos, *QUICK, "--container", "-o", tmp_path / "r")
    assert "pull localhost/absent" in harness(*run, "--image", "localhost/absent", code=5).output
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install podman" in harness(*run, code=5).output
