"""Draw distinct subject, place and action triples, evenly over the patterns of motion."""

import itertools
import random
from collections.abc import Iterator, Sequence

from harness.files import Record

PATTERNS = (
    "fluid dynamics",
    "biological motion",
    "mechanical motion",
    "weather phenomena",
    "collective behaviour",
    "energy transfer",
)


class Triple(Record, frozen=True):
    subject: str
    subject_noun: str
    place: str
    action: str
    pattern: str


def sample_triples(elements: Sequence[Triple], count: int, seed: int) -> list[Triple]:
    """The patterns take turns until there are `count`. A larger count only adds to the end."""
    streams = [_triples_of(pattern, elements, seed) for pattern in PATTERNS]
    return list(
        itertools.islice(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*streams))), count)
    )


def _triples_of(pattern: str, elements: Sequence[Triple], seed: int) -> Iterator[Triple]:
    """A subject and an action of this pattern, in any place."""
    subjects = sorted({(each.subject, each.subject_noun) for each in elements if each.pattern == pattern})
    actions = sorted({each.action for each in elements if each.pattern == pattern})
    places = sorted({each.place for each in elements})
    chance, seen = random.Random(f"{seed} {pattern}"), set[Triple]()
    while len(seen) < len(subjects) * len(places) * len(actions):
        triple = Triple(*chance.choice(subjects), chance.choice(places), chance.choice(actions), pattern)
        if triple not in seen:
            seen.add(triple)
            yield triple
