"""What a set of prompts covers."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from harness.files import Record
from harness.inputs.case import Case
from harness.study.sampling import PATTERNS


class Coverage(Record, frozen=True):
    prompts: int
    distinct: dict[str, int]
    words: tuple[int, float, int] | None  # fewest, mean, most
    patterns: dict[str, int]  # empty if the cases name none


def coverage_of(cases: Sequence[Case]) -> Coverage:
    tags = [case.tags for case in cases]
    prompts = [case.fields["prompt"] for case in cases if "prompt" in case.fields]
    distinct = {"prompt": len(set(prompts))} | {
        name: len({value for each in tags for value in each.get(name, [])})
        for name in ("subject", "subject_noun", "place", "action")
    }
    pairs = {
        (noun, action)
        for each in tags
        for noun in each.get("subject_noun", [])
        for action in each.get("action", [])
    }
    lengths = [len(prompt.split()) for prompt in prompts]
    patterns = Counter(pattern for each in tags for pattern in each.get("pattern", []))
    return Coverage(
        len(cases),
        distinct | {"noun_and_action": len(pairs)},
        (min(lengths), fmean(lengths), max(lengths)) if lengths else None,
        dict.fromkeys(PATTERNS, 0) | patterns if patterns else {},
    )
