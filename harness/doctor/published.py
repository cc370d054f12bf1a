"""`harness doctor --published`: score a published clip, and compare with the scores published for it."""

import json
import shutil
import tempfile
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness.api.published import score_variants
from harness.api.running import Options
from harness.doctor.checks import Finding
from harness.errors import InputError
from harness.formats.agreement import Check, check_claims
from harness.formats.claims import Claim
from harness.formats.published_clip import PublishedClip
from harness.protocol.folder import Protocol
from harness.runner.plan import make_plan, select_metrics
from harness.weights.store import MissingFilesError, identity, obtain, obtain_all


def check_clip(
    clip: PublishedClip, references: Sequence[str], metrics: Sequence[str], options: Options
) -> Iterator[Finding]:
    """A finding for the clip, and one for each published score. A file that cannot be had stops only its metrics."""
    if unknown := [name for name in metrics if name not in clip.scores]:
        raise InputError(f"the clip has no published {', '.join(unknown)}; it has {', '.join(clip.scores)}")
    offered = select_metrics(references) if references else _default_metrics(clip)
    names = [name for name in clip.scores if not metrics or name in metrics]
    protocols = {name: offered[name] for name in names if name in offered}
    if not protocols:
        raise InputError(f"these protocols have none of {', '.join(names)}")
    stored, file_name = obtain(clip.file).path, clip.file.source.file
    conditions = "".join(f"; scored as published, with {each.description}" for each in clip.variants)
    yield Finding("clip", "ok", file_name + conditions)
    absent = {name: "it is not in these protocols" for name in names if name not in protocols}
    absent |= _lacking_files(protocols)
    yield from (Finding(name, "absent", f"not scored: {reason}") for name, reason in sorted(absent.items()))
    if not (ready := {name: protocol for name, protocol in protocols.items() if name not in absent}):
        return
    with tempfile.TemporaryDirectory() as folder:
        # The store names a file by its digest, but a video is recognised by its suffix.
        video, cases = Path(shutil.copyfile(stored, Path(folder, file_name))), Path(folder, "cases.jsonl")
        cases.write_text(json.dumps({"sample_id": video.stem, "video": file_name, "prompt": clip.prompt}))
        plan = make_plan(Path(folder), ready, cases)
        contents = score_variants(plan, clip.variants, options)
    claims = [Claim(name, clip.scores[name], plan.cases[0].sample_id) for name in ready]
    for check in check_claims(claims, contents, {}):
        reason = contents.rows_by_metric[check.metric][0].reason
        yield Finding(check.metric, "ok" if check.agrees else "failed", reason or _comparison(check))


def _default_metrics(clip: PublishedClip) -> dict[str, Protocol]:
    return dict(ChainMap(*(select_metrics([reference]) for reference in clip.protocols)))


def _lacking_files(protocols: Mapping[str, Protocol]) -> dict[str, str]:
    """Fetch the weights. The result says, for each metric that lacks one, why and what to do."""
    weights = {name: list(protocol.weights_for([name]).values()) for name, protocol in protocols.items()}
    try:
        obtain_all([weight for own in weights.values() for weight in own])
    except MissingFilesError as error:
        messages = {
            name: [error.messages[key] for key in map(identity, own) if key in error.messages]
            for name, own in weights.items()
        }
        return {name: "\n".join(own) for name, own in messages.items() if own}
    return {}


def _comparison(check: Check) -> str:
    published, ours = float(check.published), float(check.ours)
    return (
        f"published {published:.8f}, ours {ours:.8f}: "
        f"difference {abs(published - ours):.1e}, tolerance {check.tolerance:g}"
    )
