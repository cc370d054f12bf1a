"""The sheet on which a person accepts, rejects or edits each prompt, and the cases that come of it."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.errors import InputError
from harness.files import Record
from harness.formats.tables import csv_table
from harness.inputs import user_files
from harness.study.sampling import Triple

_VERDICTS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


class Candidate(Record, frozen=True):
    number: int
    triple: Triple
    prompt: str
    dropped: str | None  # why it does not reach the sheet


class Candidates(Record, frozen=True):
    format: Literal[1]
    model: str
    seed: int
    candidates: list[Candidate]

    @property
    def offered(self) -> dict[str, Candidate]:
        return {str(each.number): each for each in self.candidates if not each.dropped}


def review_sheet(made: Candidates) -> bytes:
    rows = [
        (number, "", each.prompt, each.triple.subject_noun, each.triple.pattern)
        for number, each in made.offered.items()
    ]
    return csv_table(("number", "keep", "prompt", "subject_noun", "pattern"), rows).encode("utf-8-sig")


def accepted_cases(made: Candidates, sheet: Path) -> list[dict[str, Any]]:
    """A row that was deleted counts as rejected. One without a verdict is an error."""
    offered, cases = made.offered, {}
    for where, row in user_files.read_rows(sheet, ("number", "keep", "prompt")):
        candidate, keep = offered.pop(row.get("number", ""), None), _VERDICTS.get(row.get("keep", "").lower())
        if candidate is None:
            raise InputError(
                f"{sheet} {where}: the number {row.get('number')!r} is repeated, or was never offered"
            )
        if keep is None:
            raise InputError(f"{sheet} {where}: keep must be yes or no")
        if keep and not row.get("prompt"):
            raise InputError(f"{sheet} {where}: the prompt is empty")
        if keep:
            sample_id, prompt = f"{candidate.number:04}", _as_typed(row["prompt"], candidate.prompt)
            noun = _as_typed(
                row.get("subject_noun") or candidate.triple.subject_noun, candidate.triple.subject_noun
            )
            cases[candidate.number] = (
                {"sample_id": sample_id, "video": f"{sample_id}.mp4", "prompt": prompt}
                | msgspec.structs.asdict(candidate.triple)
                | {"subject_noun": noun, "prompt_model": made.model, "prompt_seed": made.seed}
                | {"prompt_edited": prompt != candidate.prompt}
            )
    if not cases:
        raise InputError(f"{sheet}: no prompt is kept")
    return [cases[number] for number in sorted(cases)]


def _as_typed(cell: str, original: str) -> str:
    """Without the apostrophe that kept a spreadsheet from reading it as a formula."""
    return cell if original.startswith("'") else cell.removeprefix("'")
