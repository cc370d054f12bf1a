"""Ask an OpenAI-compatible endpoint. Every real answer is kept, so that an interrupted run resumes."""

import logging
import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import openai
from tqdm import tqdm

from harness.errors import UnavailableError
from harness.files import sha256_json, write_atomically
from harness.retrying import MAX_WAIT_SECONDS, may_pass, retry_after, seconds_to_wait

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Answer = TypeVar("Answer")
KEY_VARIABLE = "HARNESS_API_KEY"  # not OpenAI's own variable, whose key should not go to any other endpoint
_TIMEOUT_SECONDS = 600
_MAX_RATE_LIMITS = 20  # These are counted in a row, while no other request is answered either.
_MAX_SERVER_ERRORS = 6
_MAX_FAILURES_TO_CONNECT = 3
_REJECTING_STATUSES = (400, 403, 413, 422)  # Moderation and length limits answer with these.
_REFUSAL = re.compile(
    r"\W*(unfortunately,? )?(sorry\b|as an ai\b|i(.m| am) (very |really )?(sorry|afraid|unable|not able)"
    r"|i (apologi[sz]e|can.?t|can ?not|won.t|will not|must decline)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Question:
    instruction: str
    examples: Sequence[tuple[str, str]]


class NoAnswerError(Exception):
    """One question got no answer. Nothing is kept, so the next run asks it again."""


class _RejectedError(NoAnswerError):
    """The endpoint would not take the request."""


class LanguageModel:
    def __init__(
        self,
        base_url: str,
        name: str,
        seed: int,
        answers: Path,
        jobs: int,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> None:
        """Reasoning models refuse a temperature and think through a small limit, so neither has a default."""
        key = os.environ.get(KEY_VARIABLE) or "none"
        self._client = openai.OpenAI(base_url=base_url, api_key=key, timeout=_TIMEOUT_SECONDS, max_retries=0)
        self._settings = {"model": name, "seed": seed}
        if temperature is not None:
            self._settings["temperature"] = temperature
        self._answers, self._jobs, self._max_tokens = answers, jobs, max_tokens
        self._unsupported: set[str] = set()  # the parameters that the endpoint turned out not to know
        self._answered = 0
        self._stopping = threading.Event()

    def ask(self, question: Question, text: str) -> str:
        """The answer on one line, without any reasoning. Raises NoAnswerError if there is none."""
        messages = [{"role": "system", "content": question.instruction}]
        for asked, answered in question.examples:
            messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
        request: dict[str, Any] = self._settings | {
            "messages": [*messages, {"role": "user", "content": text}]
        }
        path = self._answers / sha256_json(request)
        if not path.exists():
            try:
                answer = self._request(request)
            except _RejectedError:
                self._require_service(request | {"messages": messages[:2]})
                raise
            write_atomically(path, answer.encode(errors="replace"))
        return path.read_text(encoding="utf-8")

    def map(self, work: Callable[[Item], Answer], items: Sequence[Item], label: str) -> list[Answer]:
        with ThreadPoolExecutor(self._jobs) as threads:
            try:
                return list(tqdm(threads.map(work, items), label, len(items), disable=None))
            except BaseException:
                self._stopping.set()  # This wakes the threads that are waiting out a rate limit.
                raise
            finally:
                threads.shutdown(cancel_futures=True)

    def _require_service(self, harmless: dict[str, Any]) -> None:
        """If the question's own example is rejected too, the cause is the key or the model, and not one text."""
        try:
            self._request(harmless)
        except _RejectedError as error:
            raise self._unavailable(error.__cause__) from None
        except NoAnswerError:
            pass

    def _request(self, request: dict[str, Any]) -> str:
        failures, answered = 0, self._answered
        while True:
            sent = self._as_supported(request)
            try:
                completion = self._client.chat.completions.create(**sent)
                self._answered += 1
                return _answer_of(completion.choices[0])
            except (openai.APIStatusError, openai.APIConnectionError) as error:
                if isinstance(error, openai.APIStatusError) and error.status_code in _REJECTING_STATUSES:
                    self._adapt_or_give_up(error, sent)
                    continue
                others_get_through = isinstance(error, openai.RateLimitError) and self._answered > answered
                failures, answered = 1 if others_get_through else failures + 1, self._answered
                self._wait(error, failures)
            except (openai.OpenAIError, ValueError, AttributeError, TypeError, IndexError) as error:
                raise self._unavailable(error) from None

    def _as_supported(self, request: dict[str, Any]) -> dict[str, Any]:
        """Older servers know the limit only as `max_tokens`, which reasoning models refuse."""
        limit = "max_tokens" if "max_completion_tokens" in self._unsupported else "max_completion_tokens"
        sent = request | {limit: self._max_tokens}
        return {
            name: value for name, value in sent.items() if value is not None and name not in self._unsupported
        }

    def _adapt_or_give_up(self, error: openai.APIStatusError, sent: dict[str, Any]) -> None:
        """This returns if the endpoint objects to a parameter that the request can do without."""
        for name in ("max_completion_tokens", "seed"):
            if name in sent and _objects_to(error, name):
                if name == "seed" and name not in self._unsupported:
                    log.warning("the endpoint takes no seed, so the seed fixes only which triples are drawn")
                self._unsupported.add(name)
                return
        if "temperature" in sent and _objects_to(error, "temperature"):
            raise self._unavailable(f"{error}\nLeave out --temperature.") from None
        raise _RejectedError(f"the endpoint rejected it: {error}") from error

    def _wait(self, error: openai.APIStatusError | openai.APIConnectionError, failures: int) -> None:
        allowed, asked = _MAX_FAILURES_TO_CONNECT, 0.0
        if isinstance(error, openai.APIStatusError):
            # An account that has no credit gets 429 too, and no wait cures that.
            if not may_pass(error.status_code) or error.code == "insufficient_quota":
                raise self._unavailable(error) from None
            allowed = _MAX_RATE_LIMITS if error.status_code == 429 else _MAX_SERVER_ERRORS
            asked = retry_after(error.response.headers)
        if asked > MAX_WAIT_SECONDS:
            raise self._unavailable(f"{error}\nIt asks to come back in {asked / 60:,.0f} minutes.") from None
        if failures >= allowed:
            raise self._unavailable(error) from None
        seconds = seconds_to_wait(failures, asked)
        log.info("%s; trying again in %.0f s", str(error).partition(" - ")[0].rstrip("."), seconds)
        if self._stopping.wait(seconds):
            raise self._unavailable(error) from None

    def _unavailable(self, cause: object) -> UnavailableError:
        return UnavailableError(
            f"{self._client.base_url} gave no answer: {cause}\n"
            f"A key goes in {KEY_VARIABLE}. The same command resumes."
        )


def _objects_to(error: openai.APIStatusError, parameter: str) -> bool:
    """The bare word is not enough, because an error may quote a caption about a seed."""
    named = re.search(rf"\b{parameter}\b", str(error))
    unknown = re.search(
        r"(?i)unsupported|not support|unknown|unrecogni[sz]ed|unexpected|extra.(in|for)", str(error)
    )
    return error.param == parameter or bool(named and unknown)


def _answer_of(choice: Any) -> str:
    if choice.finish_reason == "content_filter":
        raise NoAnswerError("the endpoint filtered the reply")
    if choice.finish_reason == "length":
        raise NoAnswerError("the model ran out of tokens; raise --max-tokens")
    content = choice.message.content or ""
    if isinstance(content, list):  # Some endpoints send the reasoning and the answer as parts.
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    answer = " ".join(content.rpartition("</think>")[2].partition("<think>")[0].split())
    if choice.message.refusal or _REFUSAL.match(answer):
        raise NoAnswerError(f"the model refused: {choice.message.refusal or answer}")
    if not answer:
        raise NoAnswerError("the reply was empty")
    return answer
