"""One verdict, whatever the order of the arguments, the copies and the names."""

import re
import shutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace as changed

from harness import HarnessError, compare, leaderboard, verify
from harness.attest.result import signed_files
from harness.attest.signing import open_envelope, read_subjects, sign
from harness.files import write_tree
from tests.support.boards import flickering_protocol, ranks, reasons
from tests.support.command import FLICKERING, QUICK, harness, printed, write_lines
from tests.support.videos import write_model

CASES = 6
PROMPTS = [[None] * CASES, list("aabbcc"), list("abcdef"), ["a", "a", None, None, "c", "c"]]
ENTRY = st.tuples(
    st.sampled_from("wxyz"),
    st.sampled_from(PROMPTS),
    st.integers(0, 3),
    st.lists(st.none() | st.integers(0, 4), min_size=CASES, max_size=CASES),
)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    harness("run", write_model(folder / "v", range(1, CASES + 1)), *QUICK, "-o", folder / "r")
    return verify(folder / "r").contents


def write_entry(folder, template, name, prompts, level, noise):
    def row(real, wobble):
        if wobble is None:
            return changed(real, status="not_applicable", raw=None, score=None, reason="no object")
        return changed(real, raw=level / 5 + wobble / 50, score=level / 5 + wobble / 50)

    cases = [changed(case, prompt=prompt) for case, prompt in zip(template.cases, prompts, strict=True)]
    write_tree(
        folder,
        signed_files(replace(template.renamed(name), cases=cases, rows=list(map(row, template.rows, noise)))),
    )
    return folder


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except HarnessError as error:
        return error.exit_code


def site_of(paths, folder):
    leaderboard(paths, folder)
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@settings(max_examples=30)
@given(st.lists(ENTRY, min_size=2, max_size=5), st.randoms())
def test_the_order_of_arguments_changes_nothing(template, tmp_path_factory, entries, chance):
    folder = tmp_path_factory.mktemp("order")
    paths = [write_entry(folder / f"r{number}", template, *entry) for number, entry in enumerate(entries)]
    shuffled = chance.sample(paths, len(paths))
    orders = {"a": paths, "b": shuffled, "c": paths[::-1]}
    sites = [outcome(site_of, order, folder / name) for name, order in orders.items()]
    assert sites[0] == sites[1] == sites[2]
    there, back = outcome(compare, *paths[:2]), outcome(compare, *paths[1::-1])
    if isinstance(there, int):
        assert back == there
        return
    there, back = there.metrics[FLICKERING], back.metrics[FLICKERING]
    assert (there.first, there.second, there.pairs, there.clusters) == (
        back.second,
        back.first,
        back.pairs,
        back.clusters,
    )
    assert there.interval == (back.interval and (-back.interval[1], -back.interval[0]))
    assert there.better == {"first": "second", "second": "first", None: None}[back.better]


@settings(max_examples=25)
@given(st.lists(ENTRY, min_size=4, max_size=4), st.sampled_from(PROMPTS))
def test_a_rank_counts_the_entries_that_compare_finds_better(template, tmp_path_factory, entries, prompts):
    folder = tmp_path_factory.mktemp("ranks")
    paths = {
        name: write_entry(folder / name, template, name, prompts, *entry[2:])
        for name, entry in zip("abcd", entries, strict=True)
    }
    places = [
        place for place in leaderboard(paths.values(), folder / "site").rankings[0].places if place.rank
    ]
    for place in places:
        verdicts = [compare(paths[place.model], other).metrics[FLICKERING].better for other in paths.values()]
        assert place.rank_range == (1 + verdicts.count("second"), len(places) - verdicts.count("first"))
        assert place.rank == place.rank_range[0]


def test_a_noisy_entry_is_not_dragged_down_by_a_steady_one_above_it(world):
    noisy = [5, 75, 10, 80, 5, 80]
    flickers = {"A": [40] * 6, "B": [41] * 6, "C": noisy, "D": [each + 20 for each in noisy]}
    places = world.board(*(world.score(*each) for each in flickers.items()))["rankings"][0]["places"]
    assert [(place["model"], *place["rank_range"]) for place in places] == [
        ("A", 1, 3),
        ("B", 2, 4),
        ("C", 1, 3),
        ("D", 2, 4),
    ]


def with_prompts(world, name, prompts, flickers=(10, 20, 30, 45)):
    cases = [
        {"sample_id": f"{n:02}", "video": f"{n:02}.mp4", "prompt": each} for n, each in enumerate(prompts)
    ]
    return world.score(name, flickers, "--cases", write_lines(world.folder / f"{name}.jsonl", cases))


def test_without_a_definition_the_majority_decides_and_a_tie_is_refused(world):
    own, first, second = (
        with_prompts(world, *each) for each in (("own", "wxyz"), ("a", "pqrs"), ("b", "pqrs"))
    )
    assert reasons(world.board(own, first, second)) == {"own": "its prompt differs in 00, 01, 02 and 1 more"}
    copies = [
        world.forge(own, f"own{n}", lambda row, n=n: changed(row, details=row.details | {"n": n}))
        for n in (1, 2)
    ]
    assert "tie" in harness("leaderboard", own, *copies, first, "-o", world.folder / "tied", code=2).output
    assert not (world.folder / "tied").exists()
    assert "prompt differs" in harness("compare", own, first, code=2).output


def test_prompts_that_differ_only_in_white_space_or_unicode_form_are_one(world):
    tidy = with_prompts(world, "tidy", ["caf\u00e9 table", "caf\u00e9 table", "a dog", "a dog"])
    untidy = with_prompts(
        world, "untidy", ["cafe\u0301 table", " caf\u00e9\u00a0 table\n", "a dog", "a\tdog"]
    )
    assert verify(untidy).summary.metrics[FLICKERING].clusters == 2
    assert printed("compare", tidy, untidy)["metrics"][FLICKERING]["clusters"] == 2


def test_a_board_and_the_report_that_it_links_to_agree(world):
    world.define(with_prompts(world, "organiser", "ppqq"))
    board = world.board(world.score("bare", [11, 22, 33, 44]))
    (place,) = board["rankings"][0]["places"]
    report = (world.folder / "site" / board["entries"][0]["report"]).read_text()
    assert re.search(r"<td>([0-9.]+ to [0-9.]+)</td><td>(\d+)</td>", report).groups() == (
        "{:.4f} to {:.4f}".format(*place["interval"]),
        "2",
    )


def test_copies_do_not_push_a_rival_down(world):
    good, rival = world.score("good", [1, 2, 3, 4]), world.score("rival", [50, 60, 70, 80], by="rival")
    contents = verify(good, trust=world.trust[1::2]).contents
    copies = [
        world.forge(good, f"copy{n}", model=changed(contents.model, name=name))
        for n, name in enumerate(["Good ", "go\u200bod"])
    ]
    board = world.board(good, *copies, rival)
    assert sorted(ranks(board).values()) == [1, 2]
    assert len(board["unranked"]) == 2


def test_equal_names_under_different_keys_are_told_apart_everywhere(world):
    real = world.score("mid", [10, 20, 30, 40])
    fake = world.score("fake", [50, 60, 70, 80], "--model-name", "mid", by="rival")
    names = list(ranks(world.board(real, fake)))
    assert [name.split(", key")[0] for name in names] == ["mid (lab", "mid (rival"]
    world.become("a visitor")
    site = world.folder / "site"
    outputs = [(site / name).read_text() for name in ("index.html", "leaderboard.csv")]
    outputs += [harness("leaderboard", real, fake, *world.trust, "-o", site).stdout]
    outputs += [harness("compare", real, fake, *world.trust).stdout]
    outputs += [
        harness("export", real, fake, *world.trust, "--format", form).stdout
        for form in ("csv", "markdown", "latex")
    ]
    assert all(name in output for name in names for output in outputs)


def test_a_statement_that_a_rival_signs_again_does_not_take_its_place(world):
    real = world.score("real", [10, 20, 30, 40])
    world.become("rival")
    stolen = shutil.copytree(real, world.folder / "a stolen one")
    opened = open_envelope(
        real / "manifest.dsse.json", "result", [verify(real, trust=world.trust[1::2]).signer]
    )
    files = read_subjects(real, opened.statement, ())
    (stolen / "manifest.dsse.json").write_bytes(sign(files, "result", opened.statement.predicate))
    board = world.board(stolen, real)
    assert len({entry["result"] for entry in board["entries"]}) == 1
    assert sorted(entry["signer"] for entry in board["entries"]) == ["lab", "rival"]
    assert len({entry["report"] for entry in board["entries"]}) == 2


def test_what_is_left_out_is_mentioned(world):
    extra = flickering_protocol(world.folder / "extra", names=["second"])
    results = [world.score(name, [10, 20]) for name in "ab"] + [
        world.score("c", [5, 6], *QUICK, "-p", extra, "--metric", "second")
    ]
    assert "second is not on this board, although c scored it." in world.board(*results)["notes"]
    assert "only c has them: second" in harness("compare", *results[1:]).stdout
    done = harness("run", world.videos("a"), *QUICK, "-p", "clip_background_v1", "-o", world.folder / "a")
    assert "clip_background_v1 is not scored" in done.stderr


def test_a_tag_with_too_many_values_is_mentioned(videos, tmp_path):
    cases = write_lines(
        tmp_path / "c.jsonl", [{"sample_id": n, "video": "00.mp4", "category": n} for n in range(101)]
    )
    done = harness("run", videos, *QUICK, "--cases", cases, "-o", tmp_path / "r")
    assert "not broken down by category" in done.stderr
    assert "no breakdown by category" in (tmp_path / "r" / "report.html").read_text()
    assert "no breakdown by category" in harness("leaderboard", tmp_path / "r", "-o", tmp_path / "s").stderr
