"""The noun by which VMBench finds a case's subject."""

from harness.sdk import Case, CaseError


def subject_noun(case: Case) -> str:
    match case.tags.get("subject_noun"):
        case [noun] if noun.strip():
            return noun
    raise CaseError("the case needs one subject_noun")
