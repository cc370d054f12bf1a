"""From captions to candidate prompts."""

import logging
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from harness.errors import InputError
from harness.study import questions
from harness.study.language_model import LanguageModel, NoAnswerError
from harness.study.review import Candidate
from harness.study.sampling import PATTERNS, Triple, sample_triples

log = logging.getLogger(__name__)
_WORDS = range(5, 81)
_SAME_WORDS = 0.8
_MAX_LISTED = 10
_NO_ANSWER = "no answer"


def extract(captions: Sequence[str], model: LanguageModel) -> list[Triple]:
    """A caption that gets no answer is left out, with a warning."""

    def ask(caption: str) -> str | NoAnswerError:
        try:
            return model.ask(questions.EXTRACT, caption)
        except NoAnswerError as error:
            return error

    replies = model.map(ask, captions, "extracting")
    failed = [pair for pair in zip(captions, replies, strict=True) if isinstance(pair[1], NoAnswerError)]
    for caption, error in failed[:_MAX_LISTED]:
        log.warning("left out the caption %r: %s", textwrap.shorten(caption, 80), error)
    if len(failed) > _MAX_LISTED:
        log.warning("left out %d more captions that got no answer", len(failed) - _MAX_LISTED)
    answers = [reply for reply in replies if isinstance(reply, str)]
    elements = list(filter(None, map(parse_triple, answers)))
    log.info(
        "%d of %d captions gave a subject, a place, an action and a pattern", len(elements), len(captions)
    )
    if not elements:
        first = f"the first was {answers[0]!r}" if answers else f"for the first, {replies[0]}"
        raise InputError(f"no caption gave a usable answer; {first}")
    return elements


def parse_triple(answer: str) -> Triple | None:
    fields = [field.strip(" .").replace("behavior", "behaviour") for field in answer.lower().split("|")]
    return (
        Triple(*fields)
        if len(fields) == 5 and fields[-1] in PATTERNS and not {"", "none"} & {*fields}
        else None
    )


def write_candidates(
    elements: Sequence[Triple], count: int, seed: int, rounds: int, model: LanguageModel
) -> list[Candidate]:
    triples = sample_triples(elements, count, seed)
    drawn = Counter(triple.pattern for triple in triples)
    if scarce := [pattern for pattern in PATTERNS if drawn[pattern] < count // len(PATTERNS)]:
        log.warning("the set is not balanced: it needs more captions of %s", ", ".join(scarce))
    written = model.map(lambda triple: _write(triple, rounds, model), triples, "writing")
    if unanswered := [reason for _, reason in written if reason and reason.startswith(_NO_ANSWER)]:
        log.warning(
            "%d of %d candidates are dropped; the first got %s", len(unanswered), len(triples), unanswered[0]
        )
    pairs = zip(triples, written, strict=True)
    return mark_duplicates(
        [Candidate(number, triple, *each) for number, (triple, each) in enumerate(pairs, 1)]
    )


def _write(triple: Triple, rounds: int, model: LanguageModel) -> tuple[str, str | None]:
    """The prompt, and why it is dropped, if it is."""
    prompt = ""
    try:
        prompt = model.ask(
            questions.WRITE, f"Subject: {triple.subject}. Place: {triple.place}. Action: {triple.action}."
        )
        for _ in range(rounds):
            prompt = model.ask(questions.REFINE, prompt)
        if len(prompt.split()) not in _WORDS:
            return prompt, f"it has {len(prompt.split())} words"
        verdict = re.match(r"\W*(yes|no)\b", model.ask(questions.JUDGE, prompt).lower())
    except NoAnswerError as error:
        return prompt, f"{_NO_ANSWER}: {error}"
    return prompt, "no verdict" if not verdict else "implausible" if verdict[1] == "no" else None


def mark_duplicates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The same words as an earlier prompt or, with the same noun and action, nearly the same."""
    exact: dict[frozenset[str], int] = {}
    alike: dict[tuple[str, str], list[frozenset[str]]] = defaultdict(list)
    marked = []
    for each in candidates:
        words = frozenset(re.findall(r"\w+", each.prompt.casefold()))
        earlier = alike[each.triple.subject_noun, each.triple.action]
        twin = next(
            (other for other in earlier if len(words & other) >= _SAME_WORDS * len(words | other)), words
        )
        if not each.dropped and twin in exact:
            each = replace(each, dropped=f"a duplicate of {exact[twin]}")
        elif not each.dropped:
            exact[words] = each.number
            earlier.append(words)
        marked.append(each)
    return marked
