"""Which cases are not independent of one another."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from harness.results.rows import CaseRecord

_SAMPLE_OF_A_PROMPT = re.compile(r"(?P<stem>.+)-(?P<number>0|[1-9][0-9]*)", re.DOTALL)
_USUAL_SAMPLES, _MOST_SAMPLES = 5, 25  # VBench draws 25 for each flickering prompt, and 5 for the others.


def plain_text(text: str) -> str:
    """Texts that differ only in white space or in Unicode form are equal in this form."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def clusters_of(cases: Sequence[CaseRecord], named_by_prompt: bool) -> dict[str, str]:
    """Each sample_id's cluster: its source image, or else its prompt, or else the case alone."""
    from_names = _prompts_in_names(case.sample_id for case in cases) if named_by_prompt else {}
    clusters = {}
    for case in cases:
        if source := case.inputs.get("source_image"):
            clusters[case.sample_id] = f"source {source}"
        elif prompt := plain_text(case.prompt or "") or from_names.get(case.sample_id):
            clusters[case.sample_id] = f"prompt {prompt}"
        else:
            clusters[case.sample_id] = f"case {case.sample_id}"
    return clusters


def _prompts_in_names(sample_ids: Iterable[str]) -> dict[str, str]:
    """The prompt of each name like `PROMPT-0`. A plain series such as `video-1` to `video-100` has none.

    A stem with a space reads as a prompt, in whichever folder it lies. A single word counts as one only if its
    numbers start at 0 and stay below 5.
    """
    series: dict[str, dict[str, int]] = defaultdict(dict)
    for sample_id in sample_ids:
        if match := _SAMPLE_OF_A_PROMPT.fullmatch(sample_id):
            series[plain_text(match["stem"])][sample_id] = int(match["number"][:9])
    prompts: dict[str, str] = {}
    for stem, numbers in series.items():
        name, last = stem.rpartition("/")[2], max(numbers.values())
        if " " in name and last < _MOST_SAMPLES:
            prompts |= dict.fromkeys(numbers, name)
        elif 0 in numbers.values() and last < _USUAL_SAMPLES:
            prompts |= dict.fromkeys(numbers, stem)
    return prompts
