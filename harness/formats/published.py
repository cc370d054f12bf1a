"""Read numbers that were never signed, and find the metrics and cases that they are about."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from harness.errors import InputError
from harness.formats import vbench, vmbench, worldatlas
from harness.formats.claims import FAILED, Claim, parse_python_json
from harness.formats.means import mean_claims
from harness.inputs import user_files
from harness.inputs.case import Case

log = logging.getLogger(__name__)


def read_claims(path: Path, model: str | None) -> list[Claim]:
    claims = mean_claims(path, model) if user_files.is_csv(path) else _json_claims(path, model)
    if not claims:
        raise InputError(f"{path} holds no score")
    return claims


def _json_claims(path: Path, model: str | None) -> list[Claim]:
    """VBench writes one object. WorldAtlas and VMBench write an object for each video."""
    if path.suffix.lower() != ".jsonl":
        document = parse_python_json(user_files.read_text(path), path)
        if isinstance(document, dict) and worldatlas.holds_means(document):
            return worldatlas.mean_claims(document, path, model)
        if isinstance(document, dict):
            return list(vbench.result_claims(document, path))
    claims: list[Claim] = []
    for where, fields in user_files.read_rows(path, parse=parse_python_json):
        read = (
            vmbench.entry_claims
            if "index" in fields and "metrics" not in fields
            else worldatlas.sample_claims
        )
        claims += read(fields, f"{path} {where}")
    return claims


def match_metrics(claims: Iterable[Claim], names: Collection[str]) -> tuple[list[Claim], list[str]]:
    """The claims about these metrics and totals, under our names; and the names of the other metrics."""
    matched, others = [], set()
    for claim in claims:
        found = [claim.metric] if claim.metric in names else [each for each in claim.aliases if each in names]
        if len(found) > 1:
            raise InputError(f"the published {claim.metric} could be {' or '.join(found)}; give one protocol")
        if found:
            matched.append(replace(claim, metric=found[0]))
        else:
            others.add(claim.metric)
    if not matched:
        raise InputError(f"none of the published metrics ({', '.join(sorted(others))}) is in these protocols")
    return matched, sorted(others)


def without_failures(claims: Sequence[Claim]) -> list[Claim]:
    for metric, count in Counter(claim.metric for claim in claims if claim.value == FAILED).items():
        log.warning("%s failed for its publisher in %d of the cases, which are not checked", metric, count)
    return [claim for claim in claims if claim.value != FAILED]


def match_videos(claims: Iterable[Claim], cases: Sequence[Case]) -> list[Claim]:
    """Each claim that names a video gets the sample_id of that video's case."""
    by_file = defaultdict(list)
    for case in cases:
        by_file[portable(case.video_name).name].append(case)
    return [
        replace(claim, sample_id=_sample_id(claim, by_file[portable(claim.video_path).name]))
        if claim.video_path is not None
        else claim
        for claim in claims
    ]


def portable(name: str) -> PurePosixPath:
    """Windows writes separators differently, and macOS accents."""
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))


def _sample_id(claim: Claim, namesakes: Sequence[Case]) -> str:
    """The case whose path shares the longest ending with a path from another machine."""
    path = portable(str(claim.video_path))

    def likeness(case: Case) -> tuple[int, bool]:
        pairs = zip(reversed(path.parts), reversed(portable(case.video_name).parts), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))), case.sample_id == claim.sample_id

    closest = max(map(likeness, namesakes), default=None)
    best = [case for case in namesakes if likeness(case) == closest]
    if len(best) > 1:
        raise InputError(f"the published {path} could be {' or '.join(case.video_name for case in best)}")
    return best[0].sample_id if best else claim.sample_id or str(path)
