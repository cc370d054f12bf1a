"""The terms of a case: everything in it, beside the video, that must be alike for two scores to be compared.

Boards, `compare`, audits and reruns all judge cases by this one rule.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from harness.inputs.case import PATH_FIELDS, flattened, labels_of
from harness.protocol.applicability import ONLY_METRICS, reason_left_out
from harness.protocol.definition import Metric
from harness.results.clusters import plain_text
from harness.results.rows import CaseRecord

Terms = dict[str, Hashable]  # by the name that messages use. A term that the case does not state is left out.
NOT_GIVEN = None  # the value of a field that a metric reads, and that the case lacks
LEFT_OUT = "choice of metrics"  # the term that lists the metrics that do not apply
GEOMETRY = "conditioning_geometry"
# These describe one model's own video, or can only make a case fail. They are signed, but differ between models.
OWN_FIELDS = frozenset({GEOMETRY, "relative_path", "has_mask", "mask_count"})
_FILES = {  # the field, the start of its files' names among a case's inputs, and the term
    "source_image": ("source_image", "source image"),
    "mask_dir": ("masks/", "masks"),
    "reference_video": ("reference_video", "reference video"),
}


class Rulebook:
    """What some metrics make of a case."""

    def __init__(self, metrics: Mapping[str, Metric], also_reading: Iterable[str] = ()) -> None:
        self._metrics = metrics
        self._reads = {field for metric in metrics.values() for field in metric.reads}.union(also_reading)
        self._read_values = sorted(self._reads - {*OWN_FIELDS, *PATH_FIELDS, "fps"})
        conditions = [condition for metric in metrics.values() for condition in metric.applies_to]
        named = (field for each in conditions for field in (each.field, *each.when, each.when_absent))
        self._deciding = sorted(set(filter(None, named)))
        # A benchmark definition pins these, beside the prompt, the rate and the files.
        self.pinned_fields = {*self._read_values, *self._deciding, ONLY_METRICS} - {*PATH_FIELDS, *OWN_FIELDS}
        # Every case states these, unless its format did not record them.
        self.always_stated = {*self._read_values, LEFT_OUT}

    def terms(self, case: CaseRecord) -> Terms:
        values, terms = flattened(case.all_fields()), Terms()
        if prompt := plain_text(case.prompt or ""):
            terms["prompt"] = prompt
        if case.fps and "fps" in self._reads:
            terms["fps"] = round(case.fps, 2)  # 29.97 stands for 30000 / 1001.
        for field, (start, term) in _FILES.items():
            digests = tuple(sorted(item for item in case.inputs.items() if item[0].startswith(start)))
            if digests or field in self._reads:
                terms[term] = digests or NOT_GIVEN
        for field in self._deciding:
            if field in self.pinned_fields and values.get(field) is not None:
                terms[field] = _comparable(values[field])
        for field in self._read_values:
            if not case.is_unrecorded(field):
                terms[field] = _comparable(values[field]) if field in values else NOT_GIVEN
        if not any(map(case.is_unrecorded, self._deciding)):
            terms[LEFT_OUT] = tuple(self.left_out(case))
        return terms

    def left_out(self, case: CaseRecord) -> list[str]:
        """The metrics that do not apply to the case."""
        if not self._deciding and ONLY_METRICS not in case.fields:
            return []
        labels = labels_of(case.all_fields())
        labels |= {
            field: []
            for field, (start, _) in _FILES.items()
            if any(name.startswith(start) for name in case.inputs)
        }
        return [
            name for name, metric in sorted(self._metrics.items()) if reason_left_out(name, metric, labels)
        ]

    def unmet(self, wanted: Terms, found: Terms) -> list[str]:
        """The terms that `found` contradicts, or leaves unsaid although they could change a score."""
        binding = {*self.always_stated, *(term for _, term in _FILES.values())}
        unsaid = [name for name in wanted if name in binding and name not in found]
        return conflicts(wanted, found) + [name for name in unsaid if wanted[name] not in (NOT_GIVEN, ())]

    def changes(self, before: CaseRecord, after: CaseRecord) -> list[str]:
        """What could make these metrics score one model's case otherwise, the video included."""
        if before == after:
            return []
        felt = {*self.always_stated, *(term for field, (_, term) in _FILES.items() if field in self._reads)}
        found = [name for name in conflicts(self.terms(before), self.terms(after)) if name in felt]
        if before.fps and after.fps and before.fps != after.fps:
            found.append("fps")
        if before.inputs.get("video") != after.inputs.get("video"):
            found.append("video")
        recorded = not (before.is_unrecorded(GEOMETRY) or after.is_unrecorded(GEOMETRY))
        if GEOMETRY in self._reads and recorded and _placement(before) != _placement(after):
            found.append(GEOMETRY)
        return found


def inputs_read(inputs: Mapping[str, str], reads: Collection[str]) -> dict[str, str]:
    """Of a case's digests, those of the video and of the files that these fields name."""
    starts = ("video", *(start for field, (start, _) in _FILES.items() if field in reads))
    return {name: digest for name, digest in inputs.items() if name.startswith(starts)}


def conflicts(first: Terms, second: Terms) -> list[str]:
    """The terms that both state, differently."""
    return (
        []
        if first == second
        else sorted(name for name in first if second.get(name, first[name]) != first[name])
    )


def most_common(stated: Sequence[Terms]) -> tuple[Terms, list[str]]:
    """Each term's most common value, and the terms for which two values tie."""
    if all(terms == stated[0] for terms in stated):
        return dict(stated[0]) if stated else {}, []
    agreed, tied = Terms(), []
    for name in sorted({name for terms in stated for name in terms}):
        (value, votes), *others = Counter(terms[name] for terms in stated if name in terms).most_common(2)
        if others and others[0][1] == votes:
            tied.append(name)
        else:
            agreed[name] = value
    return agreed, tied


def pooled(records: Sequence[CaseRecord]) -> CaseRecord:
    """One case as several results that agree on it describe it together, whatever their order."""
    tags = {
        tag: list(min(counts, key=lambda labels: (-counts[labels], labels)))
        for tag in sorted({tag for record in records for tag in record.tags})
        if (counts := Counter(tuple(record.tags[tag]) for record in records if tag in record.tags))
    }
    return CaseRecord(
        records[0].sample_id,
        "",
        {name: digest for record in records for name, digest in record.conditioning.items()},
        min((record.prompt for record in records if plain_text(record.prompt or "")), key=str, default=None),
        tags,
    )


def _comparable(value: Any) -> Hashable:
    """As text, so that a value from a spreadsheet equals the same value from JSON."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


def _placement(case: CaseRecord) -> Any:
    geometry = case.fields.get(GEOMETRY)
    return {**geometry, "evidence": None} if isinstance(geometry, dict) else geometry
