"""Downloads from loopback servers that limit the rate, drop connections and serve wrong bytes."""

import hashlib
import io
import logging
import pickle
import random
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir

from harness.errors import UnavailableError
from harness.locations import weights_folder
from harness.protocol.definition import Source, Weight
from harness.weights.store import obtain, obtain_all
from tests.weights.server import COMMIT

CONTENT = random.Random(0).randbytes(4096)
DIGEST = hashlib.sha256(CONTENT).hexdigest()
ON_HUB = Source("w.bin", hub="owner/model", revision=COMMIT)
GONE = (404, {})


def pinned(source, **changes):
    fields = {"source": source, "format": "data", "sha256": DIGEST, "size": len(CONTENT), "licence": "MIT"}
    return Weight(**fields | changes)


def at(server, content=CONTENT, **fields):
    server.files["/w.bin"] = content
    return Source("w.bin", url=f"{server.address}/w.bin", **fields)


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("models/w.bin", content)
    return buffer.getvalue()


def fetched(weight):
    return Path(obtain(weight).path).read_bytes()


def refusal(*weights):
    with pytest.raises(UnavailableError) as caught:
        obtain_all(weights)
    return str(caught.value)


def stored():
    return [path.name for path in weights_folder().glob("*")]


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(server, waits):
    in_two_minutes = formatdate(time.time() + 120, usegmt=True)
    server.faults = [(429, {"Retry-After": in_two_minutes}), (429, {"Retry-After": 7})]
    server.faults += [(503, {"Retry-After": "soon"}), (429, {})]
    assert fetched(pinned(at(server))) == CONTENT
    assert 50 < waits[0] <= 120 and waits[1:] == [7, 4, 8]


def test_a_wait_of_hours_is_reported_and_not_sat_through(server, waits):
    server.faults = [(429, {"Retry-After": 7200})]
    assert "come back in 120 minutes" in refusal(pinned(at(server)))
    assert waits == []


@pytest.mark.parametrize(("status", "attempts"), [(429, 6), (500, 6), (403, 1), (404, 1)])
def test_only_an_error_that_may_pass_is_retried_and_not_for_ever(server, status, attempts):
    server.otherwise = (status, {})
    assert f"HTTP {status}" in refusal(pinned(at(server)))
    assert (len(server.requests), stored()) == (attempts, [])


def test_a_dropped_connection_resumes_for_as_long_as_it_gets_further(server):
    server.faults = ["drop"] * 8
    assert fetched(pinned(at(server))) == CONTENT
    assert server.ranges == [None, *(f"bytes={4096 - (4096 >> drops)}-" for drops in range(1, 9))]
    assert stored() == [DIGEST]


def test_a_drop_is_noticed_in_a_reply_that_states_no_length(server):
    server.faults = ["no length, drop"]
    assert fetched(pinned(at(server))) == CONTENT
    assert server.ranges == [None, "bytes=2048-"]


@pytest.mark.parametrize("fault", ["no ranges", "another range", "short range", (416, {})])
def test_a_server_that_cannot_resume_properly_still_gives_the_file(server, fault):
    server.faults = ["drop", fault]
    assert fetched(pinned(at(server))) == CONTENT


def test_a_server_that_always_drops_at_the_same_place_is_given_up(server):
    server.otherwise = "no ranges, drop"
    assert "6 attempts" in refusal(pinned(at(server)))


@pytest.mark.parametrize(
    ("left", "ranges"),
    [
        (CONTENT[:2048], ["bytes=2048-"]),
        (CONTENT, ["bytes=4096-"]),
        (bytes(2048), ["bytes=2048-", None]),
        (CONTENT * 2, ["bytes=8192-", None]),
    ],
    ids=["half", "whole", "damaged", "too long"],
)
def test_the_next_command_continues_what_one_left(server, left, ranges):
    weight, server.faults = pinned(at(server)), ["drop", GONE]
    refusal(weight)
    (unfinished,) = weights_folder().iterdir()
    assert unfinished.read_bytes() == CONTENT[:2048]
    unfinished.write_bytes(left)
    assert fetched(weight) == CONTENT
    assert (server.ranges[2:], stored()) == (ranges, [DIGEST])


def test_a_file_without_a_digest_is_never_pieced_together_or_taken_from_a_mirror(server, second):
    weight, server.faults = pinned(at(server), sha256=None, mirrors=[at(second)]), ["drop"]
    assert fetched(weight) == CONTENT
    assert server.ranges == [None, None]
    (weights_folder() / DIGEST).write_bytes(bytes(len(CONTENT)))
    server.faults = ["drop", GONE]
    assert "damaged" in refusal(weight)
    assert second.requests == []


def test_a_file_without_a_digest_is_downloaded_once(server):
    weight = pinned(at(server), sha256=None)
    assert fetched(weight) == fetched(weight) == CONTENT
    assert len(server.requests) == 1


def test_wrong_bytes_are_named_and_never_stored(server):
    server.otherwise = "wrong bytes"
    assert hashlib.sha256(CONTENT[::-1]).hexdigest() in refusal(pinned(at(server)))
    assert stored() == []


@pytest.mark.parametrize("fault", ["", "no length"])
def test_too_many_bytes_are_refused(server, fault):
    server.otherwise = fault
    assert "more than the expected 4,096 bytes" in refusal(pinned(at(server, CONTENT * 2)))
    assert stored() == []


@pytest.mark.parametrize("faults", [["wrong bytes"], [GONE], ["drop", GONE], [(429, {})] * 6])
def test_a_mirror_steps_in(server, second, faults):
    server.faults = list(faults)
    assert fetched(pinned(at(server), mirrors=[at(second)])) == CONTENT
    assert (len(second.requests), stored()) == (1, [DIGEST])


def test_a_mirror_is_held_to_the_same_digest_and_each_source_has_its_reason(server, second):
    server.otherwise, second.otherwise = GONE, "wrong bytes"
    lines = [line.strip() for line in refusal(pinned(at(server), mirrors=[at(second)])).splitlines()]
    assert server.address in lines[1] and lines[2] == "HTTP 404 Not Found"
    assert second.address in lines[3] and lines[4].startswith("what arrived has SHA-256")
    assert stored() == []


def test_an_archive_resumes_and_leaves_only_its_member(server):
    server.faults = ["drop"]
    assert fetched(pinned(at(server, zipped(CONTENT), archive_member="*w.bin"))) == CONTENT
    assert server.ranges[1] and stored() == [DIGEST]


@pytest.mark.parametrize("content", [b"<html>", zipped(CONTENT[::-1]), zipped(CONTENT * 2)], ids=range(3))
def test_a_wrong_archive_leaves_nothing(server, content):
    refusal(pinned(at(server, content, archive_member="*w.bin")))
    assert stored() == []


def test_a_host_that_is_down_is_waited_for_once(closed_port, waits):
    weights = [pinned(Source(name, url=f"{closed_port}/{name}"), sha256=name * 64) for name in "abc"]
    assert refusal(*weights).count("cannot connect") == 3
    assert waits == [1, 2]


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/w.bin", "http://[", "w.bin"])
def test_a_bad_address_is_an_error_of_that_source(url, server):
    assert fetched(pinned(Source("w.bin", url=url), mirrors=[at(server)])) == CONTENT


def test_a_full_disk_is_found_before_the_download(server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "4,096 bytes are to come, and the disk has only 1,000 free" in refusal(pinned(at(server)))


def test_jobs_that_start_together_download_once(server):
    with ThreadPoolExecutor(4) as jobs:
        assert list(jobs.map(fetched, [pinned(at(server))] * 4)) == [CONTENT] * 4
    assert len(server.requests) == 1


def test_a_proxy_is_used_unless_the_host_is_exempt(server, second, monkeypatch):
    weight, second.faults = pinned(at(server)), ["drop"]
    at(second)
    monkeypatch.setenv("HTTP_PROXY", second.address)
    assert fetched(weight) == CONTENT
    assert ([path for path, _ in second.requests], server.requests) == ([weight.source.url] * 2, [])
    (weights_folder() / DIGEST).unlink()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert fetched(weight) == CONTENT
    assert (len(second.requests), len(server.requests)) == (2, 1)


def test_a_proxy_that_refuses_is_named_without_its_password(server, closed_port, monkeypatch):
    weight = pinned(Source("w.bin", url=closed_port.replace("http", "https")))
    monkeypatch.setenv("HTTPS_PROXY", server.address.replace("//", "//me:secret@"))
    message = refusal(weight)
    assert "the proxy refused: 407" in message and "secret" not in message
    assert server.requests[0][1]["Proxy-Authorization"]
    monkeypatch.setenv("HTTPS_PROXY", server.address.replace("http://", "gopher://me:secret@"))
    message = refusal(weight)
    assert "check the proxy" in message and "secret" not in message


def test_offline_mode_contacts_nobody_and_uses_what_is_here(hub, second, monkeypatch):
    here = pinned(at(second))
    obtain(here)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert fetched(here) == CONTENT
    assert refusal(pinned(ON_HUB, sha256="0" * 64, mirrors=[at(second)])).count("offline mode is on") == 2
    assert (len(hub.requests), len(second.requests)) == (0, 1)


@pytest.mark.parametrize("digest", [DIGEST, None])
def test_a_hub_file_resumes_in_the_next_command_and_lands_in_the_hubs_cache(hub, tmp_path, digest):
    hub.files[f"/owner/model/resolve/{COMMIT}/w.bin"] = CONTENT
    weight, hub.faults = pinned(ON_HUB, sha256=digest), [(429, {"Retry-After": 1}), "drop", GONE]
    refusal(weight)
    file = obtain(weight)
    assert (file.sha256, hub.ranges[3:]) == (DIGEST, ["bytes=2048-"])
    assert hf_hub_download("owner/model", "w.bin", revision=COMMIT, local_files_only=True) == file.path
    assert scan_cache_dir(tmp_path / "hub").size_on_disk == len(CONTENT)
    Path(file.path).write_bytes(CONTENT[:100])
    assert fetched(weight) == CONTENT


def test_a_hub_file_of_the_wrong_size_is_refused_even_without_a_digest(hub):
    hub.files[f"/owner/model/resolve/{COMMIT}/w.bin"] = b"<html>Sign in</html>"
    assert "20 bytes, not 4,096" in refusal(pinned(ON_HUB, sha256=None))


def test_a_file_on_a_hub_branch_is_checked_and_cached(hub):
    hub.files["/owner/model/resolve/main/w.bin"] = CONTENT
    on_branch = Source("w.bin", hub="owner/model")
    assert fetched(pinned(on_branch, sha256=None, size=None)) == fetched(pinned(on_branch)) == CONTENT
    assert len(hub.requests) == 1
    assert "what arrived has SHA-256" in refusal(pinned(on_branch, sha256="0" * 64))


def test_an_archive_on_the_hub_serves_as_a_mirror(hub, second):
    hub.files["/owner/model/resolve/main/onnx/w.zip"], second.otherwise = zipped(CONTENT), GONE
    mirror = Source("onnx/w.zip", hub="owner/model", archive_member="*w.bin")
    assert fetched(pinned(at(second), mirrors=[mirror])) == CONTENT
    assert stored() == [DIGEST]


def test_the_hubs_token_goes_to_the_hub_alone(hub, second, tmp_path):
    hub.faults = [(302, {"Location": at(second).url})]
    second.faults = [GONE]
    assert fetched(pinned(ON_HUB, mirrors=[at(second)])) == CONTENT
    assert hub.requests[0][1]["Authorization"] == "Bearer made-up-token"
    assert [headers["Authorization"] for _, headers in second.requests] == [None, None]
    assert stored() == [DIGEST] and not list(tmp_path.glob("hub/**/w.bin"))


@pytest.mark.parametrize(
    ("name", "file"), [("a/b", "../../../../w.bin"), ("a/b", "/w.bin"), ("a/b/c", "w.bin")]
)
def test_a_hub_name_that_is_no_plain_path_is_refused(hub, name, file):
    assert "not the name of a file on the hub" in refusal(pinned(Source(file, hub=name, revision=COMMIT)))
    assert hub.requests == []


def test_the_size_of_what_is_lacking_is_stated_first(server, caplog, monkeypatch):
    here = pinned(at(server))
    obtain(here)
    sizes = {"a": 14 * 10**9, "b": 25 * 10**8, "c": None}
    lacking = [pinned(at(server), sha256=name * 64, size=size) for name, size in sizes.items()]
    server.faults = [(500, {})]
    caplog.clear()
    monkeypatch.setattr(logging.getLogger("harness"), "propagate", True)
    with caplog.at_level(logging.INFO, "harness"):
        refusal(here, *lacking, lacking[0])
    assert (
        caplog.messages[0] == f"downloading 3 files (16.5 GB, and 1 of unknown size) into {weights_folder()}"
    )
    assert caplog.records[0].levelname == "WARNING" and "trying again" in caplog.messages[-1]


def test_the_error_survives_the_journey_from_a_worker():
    with pytest.raises(UnavailableError) as caught:
        obtain(pinned(Source("w.bin")))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
