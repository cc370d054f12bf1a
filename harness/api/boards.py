"""Define a benchmark, submit to it, rank its entries, and export tables."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.api.reading import Names, Paths, StrPath, as_list, as_names, verify
from harness.attest.keys import OWN_KEY_NAME, TrustedKey, read_trust_file, trusted_keys
from harness.attest.result import Result
from harness.attest.submission import archive_of, archive_without_frames
from harness.attest.verification import verify_result
from harness.board.admission import admit, guard
from harness.board.benchmark import Benchmark, benchmark_like, read_benchmark
from harness.board.board import build_board, views_of
from harness.board.downloads import downloads_of
from harness.board.records import Board
from harness.board.requirements import defined_by, general_objections
from harness.board.site import write_site
from harness.errors import InputError, RefusedError
from harness.files import pretty_json, write_new


def define_benchmark(
    name: str, like: StrPath, output: StrPath, *, keys: Paths, images: Names = (), trust: Paths = ()
) -> Benchmark:
    """Write a definition with a result's protocols and cases, and the keys in these trust files."""
    keys = as_list(keys)
    result = verify(like, trust=[*as_list(trust), *keys])
    if reasons := general_objections(result):
        raise InputError(f"{result.path} cannot define a benchmark: {'; '.join(reasons)}")
    benchmark = benchmark_like(result.contents, name, _keys_in(keys), as_names(images))
    try:
        msgspec.convert(msgspec.to_builtins(benchmark), Benchmark)
    except msgspec.ValidationError as error:
        raise InputError(f"an image is named by its digest, as sha256:...: {error}") from None
    write_new(Path(output), pretty_json(benchmark))
    return benchmark


def submit(
    result: StrPath,
    output: StrPath,
    *,
    benchmark: StrPath | None = None,
    trust: Paths = (),
    frames: bool = True,
) -> Result:
    """Run the board's checks, then write the archive to send.

    Without `frames`, the archive holds no picture of any video. Its rows are the same, and it is signed again.
    """
    definition, keys = _rules(benchmark, trust, [result])
    verified = verify_result(Path(result), keys)
    guard([verified], definition)
    reasons = general_objections(verified)
    if definition:
        reasons += defined_by(definition, [verified]).objections(verified)
    if reasons:
        raise RefusedError("\n  ".join([f"the board would not rank {verified.path}:", *reasons]))
    write_new(Path(output), archive_of(verified) if frames else archive_without_frames(verified))
    return verify_result(Path(output), keys)


def leaderboard(
    results: Paths,
    output: StrPath,
    *,
    benchmark: StrPath | None = None,
    trust: Paths = (),
    signer: str = "the board's publisher",
) -> Board:
    """Write the site, CSV and JSON. `results` are folders, archives and audits, in any order.

    `signer` is what the board calls your own key, where no trust file names it.
    """
    results = as_list(results)
    definition, keys = _rules(benchmark, trust, results)
    keys = [replace(key, name=signer) if key.name == OWN_KEY_NAME else key for key in keys]
    admission = admit(list(map(Path, results)), keys, definition)
    views, downloads = views_of(admission), downloads_of(admission)
    board = build_board(admission, views, downloads)
    write_site(board, admission, views, downloads, Path(output))
    return board


def _rules(
    benchmark: StrPath | None, trust: Paths, results: list[StrPath]
) -> tuple[Benchmark | None, list[TrustedKey]]:
    """A definition replaces the user's own keys, so that everyone builds the same board from it."""
    signers = [verify(each).signer for each in results if isinstance(each, Result)]
    if benchmark is None:
        return None, [*trusted_keys(map(Path, as_list(trust))), *signers]
    definition = read_benchmark(Path(benchmark))
    return definition, [*definition.keys, *_keys_in(trust)]


def _keys_in(files: Paths) -> list[TrustedKey]:
    return [key for path in as_list(files) for key in read_trust_file(Path(path))]
