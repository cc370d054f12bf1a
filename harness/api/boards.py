"""Define a benchmark, submit to it, rank its entries, and export tables."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from harness.api.reading import Paths, StrPath, as_list, verify
from harness.attest.archive import pack, unpacked
from harness.attest.keys import TrustedKey, read_trust_file, trusted_keys
from harness.attest.output import claim
from harness.attest.result import MANIFEST, Result
from harness.attest.verification import verify_result
from harness.board.admission import admit, guard
from harness.board.benchmark import Benchmark, benchmark_like, general_objections, objections, read_benchmark
from harness.board.board import Board, build_board
from harness.board.site import BOARD_JSON, site_files
from harness.errors import InputError, RefusedError
from harness.files import pretty_json, write_new
from harness.formats.export import export_results


def define_benchmark(
    name: str, like: StrPath, output: StrPath, *, keys: Paths, images: Sequence[str] = (), trust: Paths = ()
) -> Benchmark:
    """Write a definition with a result's protocols and cases, and the keys in these trust files."""
    result = verify(like, trust=[*as_list(trust), *as_list(keys)])
    if reasons := general_objections(result):
        raise InputError(f"{like} cannot define a benchmark: {'; '.join(reasons)}")
    benchmark = benchmark_like(result.contents, name, _keys_in(keys), images)
    try:
        msgspec.convert(msgspec.to_builtins(benchmark), Benchmark)
    except msgspec.ValidationError as error:
        raise InputError(f"an image is named by its digest, as sha256:...: {error}") from None
    write_new(Path(output), pretty_json(benchmark))
    return benchmark


def submit(
    result: StrPath, output: StrPath, *, benchmark: StrPath | None = None, trust: Paths = ()
) -> Result:
    """Run the board's checks, then write the archive to send."""
    definition, keys = _rules(benchmark, trust)
    verified = verify_result(Path(result), keys)
    guard([verified], definition)
    if reasons := objections(verified, definition) if definition else general_objections(verified):
        raise RefusedError("\n  ".join([f"the board would not rank {result}:", *reasons]))
    with unpacked(verified.path) as folder:
        write_new(Path(output), pack(folder, [*verified.files, MANIFEST]))
    return verify_result(Path(output), keys)


def leaderboard(
    results: Sequence[StrPath], output: StrPath, *, benchmark: StrPath | None = None, trust: Paths = ()
) -> Board:
    """Write the site, CSV and JSON. `results` are folders, archives and audits."""
    definition, keys = _rules(benchmark, trust)
    admission = admit(list(map(Path, results)), keys, definition)
    board = build_board(admission)
    with claim(Path(output)) as folder:
        if not (folder.folder / BOARD_JSON).exists():
            folder.require_empty()
        folder.write(site_files(board, [each.result for each in admission.admitted]))
    return board


def export(results: Paths, form: str, *, trust: Paths = ()) -> bytes:
    """`form` is worldatlas, vbench, csv, markdown or latex."""
    return export_results([verify(path, trust=trust) for path in as_list(results)], form)


def _rules(benchmark: StrPath | None, trust: Paths) -> tuple[Benchmark | None, list[TrustedKey]]:
    """A definition replaces the user's own keys, so that everyone builds the same board from it."""
    if benchmark is None:
        return None, trusted_keys(map(Path, as_list(trust)))
    definition = read_benchmark(Path(benchmark))
    return definition, [*definition.keys, *_keys_in(trust)]


def _keys_in(files: Paths) -> list[TrustedKey]:
    return [key for path in as_list(files) for key in read_trust_file(Path(path))]
