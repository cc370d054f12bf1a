"""`prompts generate` against a scripted loopback endpoint that behaves as hosted reasoning models do."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.study import language_model, questions
from tests.support.command import harness
from tests.weights.server import serving

CAPTIONS = ["dog", "fox", "seed"]


def reply(content, finish_reason="stop", **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, **message}}
    return 200, {"choices": [choice]}, {}


def failure(status, message="No.", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def ordinary_answer(instruction, text):
    return {
        questions.EXTRACT.instruction: f"a {text} | {text} | field | running | biological motion",
        questions.WRITE.instruction: f"{text} It moves.",
        questions.REFINE.instruction: f"{text} Quickly.",
        questions.JUDGE.instruction: "Yes.",
    }[instruction]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        instruction, text = request["messages"][0]["content"], request["messages"][-1]["content"]
        if unknown := sorted(self.server.unsupported & request.keys()):
            response = failure(400, f"Unsupported parameter: '{unknown[0]}'")
        elif self.server.first:
            response = self.server.first.pop(0)
        else:
            response = self.server.script(instruction, text) or reply(ordinary_answer(instruction, text))
        status, body, headers = response
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    """It gives the responses in `first`, then those of `script`, or else ordinary answers."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.requests, server.first, server.script = [], [], lambda instruction, text: None
        server.unsupported = {"max_tokens", "temperature"}
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that requests would have waited."""
    seconds, planned = [], language_model.seconds_to_wait
    monkeypatch.setattr(
        language_model, "seconds_to_wait", lambda *given: seconds.append(planned(*given)) or 0
    )
    return seconds


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "set"


@pytest.fixture
def generate(endpoint, folder, tmp_path):
    def run(*options, captions=CAPTIONS, code=0):
        (tmp_path / "captions.txt").write_text("\n".join(captions))
        model = ("--base-url", f"http://127.0.0.1:{endpoint.server_port}/v1", "--model", "thinker")
        command = ("prompts", "generate", tmp_path / "captions.txt", *model, "--count", 3, "--jobs", 1)
        return harness(*command, "-o", folder, *options, code=code).output

    return run


def candidates(folder):
    made = json.loads((folder / "candidates.json").read_text())["candidates"]
    return {each["triple"]["subject_noun"]: each for each in made}


def test_a_reasoning_model_gets_no_limit_and_no_temperature(generate, endpoint):
    assert "3 of 3 candidates" in generate()
    assert {frozenset(each) for each in endpoint.requests} == {frozenset({"model", "messages", "seed"})}


@pytest.mark.parametrize(
    ("unsupported", "name"),
    [("max_tokens", "max_completion_tokens"), ("max_completion_tokens", "max_tokens")],
)
def test_a_limit_goes_under_the_name_that_the_endpoint_knows(generate, endpoint, unsupported, name):
    endpoint.unsupported = {unsupported}
    assert "3 of 3 candidates" in generate("--max-tokens", 99, "--temperature", 0)
    assert {(each.get(name), each["temperature"]) for each in endpoint.requests[1:]} == {(99, 0)}


def test_a_refused_temperature_is_not_dropped_in_silence(generate, endpoint):
    assert "Leave out --temperature" in generate("--temperature", 0, code=5)


def test_an_endpoint_without_seeds_works_with_a_warning(generate, endpoint):
    endpoint.unsupported = {"seed"}
    message = generate()
    assert message.count("takes no seed") == 1 and "3 of 3 candidates" in message


@pytest.mark.parametrize(
    "dressed",
    [
        lambda answer: f"<think>\nSorry, no | yes?\n</think>\n\n{answer}",
        lambda answer: [{"type": "thinking", "thinking": "No."}, {"type": "text", "text": answer}],
    ],
    ids=["tags", "parts"],
)
def test_the_reasoning_is_no_part_of_the_answer(generate, endpoint, folder, dressed):
    endpoint.script = lambda *asked: reply(dressed(ordinary_answer(*asked)))
    assert "3 of 3 candidates" in generate("--rounds", 0)
    assert candidates(folder)["dog"]["prompt"] == "Subject: a dog. Place: field. Action: running. It moves."


def test_rate_limits_and_server_errors_are_waited_out(generate, endpoint, waits):
    endpoint.first = [failure(503), failure(429, headers={"Retry-After": 300}), *[failure(429)] * 6]
    assert "3 of 3 candidates" in generate()
    assert waits == [1, 300, 4, 8, 16, 32, 60, 60]


@pytest.mark.parametrize(
    ("response", "waited"),
    [
        (failure(429), 19),
        (failure(500), 5),
        (failure(401), 0),
        (failure(429, code="insufficient_quota"), 0),
        (failure(429, headers={"Retry-After": 86400}), 0),
        (failure(400, "No such model"), 0),
        ((200, {"status": "not a completion"}, {}), 0),
    ],
)
def test_what_no_wait_cures_stops_the_command(generate, endpoint, waits, response, waited):
    endpoint.script = lambda *asked: response
    assert "The same command resumes" in generate(captions=["dog"], code=5)
    assert len(waits) == waited


def test_an_endpoint_that_rejects_everything_is_not_sent_every_caption(generate, endpoint):
    endpoint.script = lambda *asked: failure(400, "No such model")
    assert "No such model" in generate(captions=map(str, range(500)), code=5)
    assert len(endpoint.requests) < 50


def test_a_key_that_lapses_half_way_gives_no_poorer_sheet(generate, endpoint, folder):
    endpoint.script = lambda instruction, text: instruction == questions.JUDGE.instruction and failure(403)
    assert "resumes" in generate(code=5)
    assert not (folder / "review.csv").exists()


def test_any_number_of_rejected_captions_leaves_the_rest(generate, endpoint):
    endpoint.script = lambda instruction, text: text.isdecimal() and failure(400, "Against the policy")
    message = generate(captions=[*map(str, range(30)), *CAPTIONS])
    assert "left out 20 more captions" in message and "3 of 3 candidates" in message


NO_ANSWERS = {
    "refusal": reply(None, refusal="I won't."),
    "refusal in words": reply("I\u2019m sorry, but I can\u2019t help with that request."),
    "empty": reply(" \n"),
    "null": reply(None),
    "only reasoning": reply("<think>Let me see</think>"),
    "unfinished reasoning": reply("<think>Let me see what this one could be"),
    "cut short": reply("A seed rolls over the wide", "length"),
    "filtered": reply("A seed rolls over the wide field.", "content_filter"),
    "rejected": failure(400, "'seed' breaks the content policy", code="content_filter"),
    "moderated": failure(403, "Flagged"),
}


@pytest.mark.parametrize("response", NO_ANSWERS.values(), ids=NO_ANSWERS)
@pytest.mark.parametrize("step", [questions.EXTRACT, questions.REFINE], ids=["extracting", "writing"])
def test_no_answer_blocks_nothing_and_is_asked_for_again(generate, endpoint, folder, step, response):
    endpoint.script = lambda instruction, text: (
        instruction == step.instruction and "seed" in text and response
    )
    message = generate()
    assert ("left out the caption 'seed'" if step is questions.EXTRACT else "got no answer") in message
    assert {noun for noun, each in candidates(folder).items() if not each["dropped"]} == {"dog", "fox"}

    (folder / "review.csv").unlink()
    endpoint.script, endpoint.requests = lambda *asked: None, []
    assert "3 of 3 candidates" in generate()
    assert all("seed" in each["messages"][-1]["content"] for each in endpoint.requests)


def test_a_users_own_candidates_file_is_never_replaced(generate, endpoint, folder):
    folder.mkdir()
    (folder / "candidates.json").write_text('["mine"]')
    assert "was not written by this command" in generate(code=2)
    assert ((folder / "candidates.json").read_text(), endpoint.requests) == ('["mine"]', [])
