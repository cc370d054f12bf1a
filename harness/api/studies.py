"""Check metrics against ratings, and write prompts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from harness.api.reading import Names, Paths, StrPath, as_list, as_names, verify
from harness.errors import InputError, missing_package
from harness.files import pretty_json, read_document, write_atomically, write_new
from harness.inputs import user_files
from harness.inputs.cases_file import check_output_name, read_cases
from harness.results.contents import require_same_protocols
from harness.study.alignment import Alignment, measure_alignment
from harness.study.coverage import Coverage, coverage_of
from harness.study.markdown import markdown_tables
from harness.study.ratings import read_ratings
from harness.study.review import Candidates, accepted_cases, review_sheet

log = logging.getLogger(__name__)
CANDIDATES, SHEET = "candidates.json", "review.csv"


@contextmanager
def _study_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing_package("this", error, "study") from None


def align(
    results: Paths,
    ratings: StrPath,
    output: StrPath | None = None,
    *,
    metrics: Names = (),
    dimensions: Names = (),
    trust: Paths = (),
) -> Alignment:
    """Compare one result per model with a CSV of ratings. `output` gets the tables and plots."""
    verified = [verify(path, trust=trust) for path in as_list(results)]
    require_same_protocols("align", ((str(each.path), each.contents) for each in verified))
    by_model = {each.summary.model: each.contents for each in verified}
    if len(by_model) < len(verified) or not verified:
        raise InputError("give one result for each model; `harness merge` joins those of one model")
    offered = sorted({name for each in by_model.values() for name in each.protocols})
    chosen = list(dict.fromkeys(as_names(metrics))) or offered
    for model, contents in by_model.items():
        if lacking := [name for name in chosen if name not in contents.protocols]:
            raise InputError(
                f"the result of {model} lacks {', '.join(lacking)}; choose metrics with --metric"
            )
    rated = read_ratings(
        Path(ratings),
        {model: [case.sample_id for case in each.cases] for model, each in by_model.items()},
        as_names(dimensions),
    )
    if rated.other_models:
        log.warning("left out the ratings of models without a result: %s", ", ".join(rated.other_models))
    scores = {
        name: {
            (model, row.sample_id): row.score if each.metric(name).higher_is_better else -row.score
            for model, each in by_model.items()
            for row in each.rows_by_metric[name]
            if row.score is not None
        }
        for name in chosen
    }
    alignment = measure_alignment(scores, rated)
    if output:
        with _study_extra():
            from harness.study import figures
        files = {"alignment.json": pretty_json(alignment), "tables.md": markdown_tables(alignment).encode()}
        files |= figures.plots(alignment)
        # Files that exist come first, so that a refusal leaves no mixture of two studies.
        for name in sorted(files, key=lambda name: not Path(output, name).exists()):
            write_new(Path(output, name), files[name])
    return alignment


def generate_prompts(
    captions: StrPath,
    output: StrPath,
    *,
    base_url: str,
    model: str,
    count: int,
    seed: int = 0,
    rounds: int = 2,
    jobs: int = 4,
    max_tokens: int | None = None,
    temperature: float | None = None,
) -> Candidates:
    """Write candidate prompts, and a sheet to review them on, into the folder `output`. A second call resumes."""
    with _study_extra():
        from harness.study.candidates import extract, write_candidates
        from harness.study.language_model import LanguageModel

    folder = Path(output)
    _check_prompts_folder(folder)
    language_model = LanguageModel(base_url, model, seed, folder / "answers", jobs, max_tokens, temperature)
    elements = extract(_read_captions(Path(captions)), language_model)
    made = Candidates(1, model, seed, write_candidates(elements, count, seed, rounds, language_model))
    _check_prompts_folder(folder)  # Hours may have passed since the first check.
    write_atomically(folder / CANDIDATES, pretty_json(made))
    if not made.offered:
        raise InputError(f"every candidate was dropped; {folder / CANDIDATES} says why")
    write_new(folder / SHEET, review_sheet(made))
    return made


def _check_prompts_folder(folder: Path) -> None:
    """Only a list of candidates that `generate` wrote may be replaced."""
    if (folder / SHEET).exists():
        raise InputError(
            f"{folder / SHEET} exists and may hold a review. Choose another folder, "
            f"or move it away together with {CANDIDATES}, which its numbers refer to"
        )
    if (folder / CANDIDATES).exists():
        try:
            read_document(folder / CANDIDATES, Candidates, "a list of candidate prompts")
        except InputError:
            raise InputError(
                f"{folder / CANDIDATES} exists and was not written by this command; choose another folder"
            ) from None


def _read_captions(path: Path) -> list[str]:
    if path.suffix.lower() == ".txt":
        lines = user_files.read_text(path).splitlines()
    else:
        lines = [str(row.get("caption") or "") for _, row in user_files.read_rows(path, ("caption",))]
    if not (captions := sorted({" ".join(line.split()) for line in lines} - {""})):
        raise InputError(
            f"{path}: no captions. Give a .txt file with one on each line, or a table with a field `caption`"
        )
    return captions


def accept_prompts(folder: StrPath, output: StrPath, *, sheet: StrPath | None = None) -> Coverage:
    """Turn the reviewed sheet into a cases file."""
    check_output_name(Path(output))
    made = read_document(Path(folder, CANDIDATES), Candidates, "a list of candidate prompts")
    cases = accepted_cases(made, Path(sheet or Path(folder, SHEET)))
    write_new(Path(output), msgspec.json.Encoder().encode_lines(cases))
    return prompt_coverage(output)


def prompt_coverage(cases: StrPath) -> Coverage:
    """Of a cases file, or of VMBench's own prompts file."""
    return coverage_of(read_cases(Path(cases), Path(cases).parent))
