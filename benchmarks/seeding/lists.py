"""Stand-ins for the pinned text files, so that a machine without a network can run every protocol."""

import json
from pathlib import Path

from benchmarks.seeding.grit import GRAMMAR
from harness.protocol.definition import Weight

_PIECES = 30522
_FIXED = {"[PAD]": 0, "[UNK]": 100, "[MASK]": 103, "|": 1064, "of": 1997, "picture": 3861}


def _vocabulary(_: Weight, path: Path) -> None:
    """The pieces that the networks and their seeding name have BERT's numbers. The others are made up."""
    known = _FIXED | {piece: number for pieces, _ in GRAMMAR.values() for piece, number in pieces.items()}
    named = {number: piece for piece, number in known.items()}
    path.write_text("".join(f"{named.get(number, f'word{number}')}\n" for number in range(_PIECES)))


def _prompts(_: Weight, path: Path) -> None:
    path.write_text(json.dumps([{"prompt_en": "A stand-in", "dimension": ["subject_consistency"]}]))


SEEDERS = {"bert_vocabulary": _vocabulary, "prompts": _prompts}
