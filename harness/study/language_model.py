"""Ask an OpenAI-compatible endpoint. Every answer is kept, so that an interrupted run resumes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import openai
from tqdm import tqdm

from harness.errors import UnavailableError
from harness.files import sha256_json, write_atomically

Item = TypeVar("Item")
Answer = TypeVar("Answer")
KEY_VARIABLE = "HARNESS_API_KEY"  # not OpenAI's own variable, whose key should not go to any other endpoint
_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Question:
    instruction: str
    examples: Sequence[tuple[str, str]]


class LanguageModel:
    def __init__(
        self, base_url: str, name: str, seed: int, answers: Path, jobs: int, max_tokens: int
    ) -> None:
        key = os.environ.get(KEY_VARIABLE) or "none"
        self._client = openai.OpenAI(base_url=base_url, api_key=key, timeout=_TIMEOUT_SECONDS)
        self._settings = {"model": name, "seed": seed, "temperature": 0, "max_tokens": max_tokens}
        self._answers, self._jobs = answers, jobs

    def ask(self, question: Question, text: str) -> str:
        """The answer on one line, without any reasoning. It is empty if the model ran out of tokens."""
        messages = [{"role": "system", "content": question.instruction}]
        for asked, answered in question.examples:
            messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
        request: dict[str, Any] = self._settings | {
            "messages": [*messages, {"role": "user", "content": text}]
        }
        path = self._answers / sha256_json(request)
        if not path.exists():
            write_atomically(path, self._request(request).encode())
        return " ".join(path.read_text(encoding="utf-8").rpartition("</think>")[2].split())

    def map(self, work: Callable[[Item], Answer], items: Sequence[Item], label: str) -> list[Answer]:
        with ThreadPoolExecutor(self._jobs) as threads:
            try:
                return list(tqdm(threads.map(work, items), label, len(items), disable=None))
            finally:
                threads.shutdown(cancel_futures=True)

    def _request(self, request: dict[str, Any]) -> str:
        try:
            choice = self._client.chat.completions.create(**request).choices[0]
            return "" if choice.finish_reason == "length" else choice.message.content or ""
        except (openai.OpenAIError, ValueError, AttributeError, TypeError, IndexError) as error:
            raise UnavailableError(
                f"{self._client.base_url} gave no answer: {error}\n"
                f"A key goes in {KEY_VARIABLE}. The same command resumes."
            ) from None
