"""The prompt pipeline, against a real small model that transformers serves on the loopback interface."""

import csv
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import httpx
import pytest
from huggingface_hub import snapshot_download

from harness.files import pretty_json
from harness.study.candidates import mark_duplicates, parse_triple, write_candidates
from harness.study.review import Candidate, Candidates, review_sheet
from harness.study.sampling import PATTERNS, Triple, sample_triples
from tests.support.command import harness, printed, read_lines

ELEMENTS = [
    Triple(f"a {noun}", noun, f"place {noun}", f"{pattern} {noun}", pattern)
    for pattern in PATTERNS
    for noun in "xyz"
]
CAPTIONS = ["A white horse runs through a meadow", "Rain falls on a street", "A truck rolls down a highway"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    model = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
        allow_patterns=["*config.json", "token*.json", "model.safetensors"],
    )
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(
        [*command, "--device", "cpu", "--dtype", "float32"], env=os.environ | {"HF_HUB_OFFLINE": "1"}
    ) as server:
        try:
            while server.poll() is None:
                try:
                    httpx.get(f"{address}/health")
                    break
                except httpx.TransportError:
                    time.sleep(0.2)
            yield ("--base-url", f"{address}/v1", "--model", model), server
        finally:
            server.kill()


def test_from_captions_to_cases_and_resuming(endpoint, tmp_path):
    options, server = endpoint
    (tmp_path / "captions.txt").write_text("\n".join(CAPTIONS))
    generate = (
        "prompts",
        "generate",
        tmp_path / "captions.txt",
        *options,
        "--seed",
        5,
        "--rounds",
        1,
        "--jobs",
        1,
        "--temperature",
        0,
        "--max-tokens",
        60,
        "-o",
        tmp_path / "set",
    )
    harness(*generate, "--count", 3)
    sheet = (tmp_path / "set" / "review.csv").read_text(encoding="utf-8-sig")
    assert "may hold a review" in harness(*generate, "--count", 3, code=2).output

    server.kill()
    (tmp_path / "set" / "review.csv").unlink()
    assert "resumes" in harness(*generate, "--count", 3, "--rounds", 9, "--seed", 6, code=5).output
    harness(*generate, "--count", 3)
    assert (tmp_path / "set" / "review.csv").read_text(encoding="utf-8-sig") == sheet

    (tmp_path / "set" / "review.csv").write_text(sheet.replace(',"",', ',"yes",'))
    harness("prompts", "accept", tmp_path / "set", "-o", tmp_path / "cases.jsonl")
    cases = read_lines(tmp_path / "cases.jsonl")
    assert {(case["prompt_model"], case["prompt_seed"]) for case in cases} == {(options[-1], 5)}
    assert [case["prompt"] for case in cases] == [row["prompt"] for row in csv.DictReader(sheet.splitlines())]


def test_sampling_is_seeded_balanced_and_without_repeats():
    drawn = sample_triples(ELEMENTS, 60, 1)
    assert Counter(each.pattern for each in set(drawn)) == dict.fromkeys(PATTERNS, 10)
    assert drawn == sample_triples(ELEMENTS[::-1], 70, 1)[:60] != sample_triples(ELEMENTS, 60, 2)
    assert len(sample_triples(ELEMENTS, 1000, 1)) == 6 * 27


@pytest.mark.parametrize(
    "answer", ["", "a dog | dog | none | running | biological motion", "a | b | c | d | dancing"]
)
def test_an_unusable_extraction_is_left_out(answer):
    assert parse_triple(answer) is None


@pytest.mark.parametrize(
    ("verdict", "dropped"), [("Yes.", None), ("**No**", "implausible"), ("Nobody knows", "no verdict")]
)
def test_only_a_clear_yes_passes_the_filter(verdict, dropped):
    class Scripted:
        def ask(self, question, text):
            return verdict if "yes or no" in question.instruction else "A cat jumps over a low wall."

        def map(self, work, items, label):
            return list(map(work, items))

    assert write_candidates(ELEMENTS, 1, 0, 1, Scripted())[0].dropped == dropped


def test_duplicates_are_dropped():
    texts = [
        "A grey cat jumps over the low garden wall.",
        "a grey cat jumps over the low garden wall",
        "A grey cat jumps over the low stone garden wall.",
        "A cat sleeps.",
    ]
    marked = mark_duplicates(
        [Candidate(number, ELEMENTS[0], text, None) for number, text in enumerate(texts, 1)]
    )
    assert [each.dropped for each in marked] == [None, "a duplicate of 1", "a duplicate of 1", None]


@pytest.fixture
def folder(tmp_path):
    made = Candidates(
        1, "writer", 7, [Candidate(number, ELEMENTS[number], f"=1+{number}", None) for number in (1, 2, 3)]
    )
    (tmp_path / "candidates.json").write_bytes(pretty_json(made))
    (tmp_path / "review.csv").write_bytes(review_sheet(made))
    return tmp_path


def test_a_reviewed_sheet_is_read_back(folder):
    assert "'=1+1" in (folder / "review.csv").read_text()
    assert (
        "line 2: keep must be"
        in harness("prompts", "accept", folder, "-o", folder / "cases.jsonl", code=2).output
    )
    (folder / "review.csv").write_text(
        "Number;Keep;Prompt\r\n3;TRUE;Edited, by hand.\r\n2;no;\r\n1;Yes;'=1+1\r\n"
    )
    harness("prompts", "accept", folder, "-o", folder / "cases.jsonl")
    cases = read_lines(folder / "cases.jsonl")
    assert [(case["video"], case["prompt"], case["prompt_edited"]) for case in cases] == [
        ("0001.mp4", "=1+1", False),
        ("0003.mp4", "Edited, by hand.", True),
    ]
    coverage = printed("prompts", "stats", folder / "cases.jsonl")
    assert (coverage["words"], list(coverage["patterns"].values())) == ([1, 2, 3], [1, 1, 0, 0, 0, 0])
