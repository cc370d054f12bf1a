"""Compare results, in figures, in words and on a page."""

import os
from collections.abc import Mapping
from pathlib import Path

from harness.api.reading import Paths, StrPath, as_list, verify
from harness.attest.names import names_apart
from harness.errors import InputError
from harness.inputs.roots import root_of
from harness.results.compare import Comparison, compare_contents, on_one_footing


def compare(
    first: Paths,
    second: StrPath | None = None,
    *more: StrPath,
    trust: Paths = (),
    output: StrPath | None = None,
    videos: Paths = (),
    rename: Mapping[str, str] | None = None,
) -> Comparison:
    """Paired differences between two or more results, by the test that boards rank with.

    `output` is an HTML page to write, which plays the videos if `videos` has each result's folder of them.
    `rename` gives new names, by a model's name or a result's path.

    Example:
        print(*harness.compare("step-1000", "step-2000", "step-3000").verdict)
    """
    paths = [*as_list(first), *([] if second is None else [second]), *more]
    if len(paths) < 2:
        raise InputError("name at least two results to compare")
    folders = as_list(videos)
    if folders and (output is None or len(folders) != len(paths)):
        raise InputError(
            f"the videos are for the page: name a page, and a folder for each of the {len(paths)} results"
        )
    results = [verify(each, trust=trust) for each in paths]
    names = names_apart(results, rename)
    contents = [result.contents.renamed(name) for result, name in zip(results, names, strict=True)]
    views = on_one_footing(
        [(os.fspath(result), each) for result, each in zip(results, contents, strict=True)]
    )
    comparison = compare_contents(contents, views)
    if output is not None:
        from harness.pages.comparison import write_comparison  # Its template engine is slow to import.

        roots = [root_of(Path(folder), each.inputs) for folder, each in zip(folders, contents, strict=False)]
        write_comparison(Path(output), comparison, views, roots)
    return comparison
