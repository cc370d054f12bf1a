"""What protocol format 2 adds, and results that were scored one dimension at a time."""

import shutil

import pytest

import harness as api
from harness.protocol.shipped import load_protocol, shipped_protocols
from tests.support.boards import flickering_protocol
from tests.support.command import FLICKERING, QUICK, harness, rows_of, write_lines
from tests.support.videos import flat, write_exact

MEAN = 1 - 25 / 255


def term(low=0, high=1, weight=1):
    return {"low": low, "high": high, "weight": weight}


def test_format_1_protocols_get_titles_and_descriptions():
    metrics = [metric for protocol in shipped_protocols() for metric in protocol.metrics.values()]
    assert all(
        metric.title and metric.description.endswith(".") and metric.higher_is_better for metric in metrics
    )
    assert load_protocol("vbench_quality_v1").metrics[FLICKERING].title == "VBench temporal flickering"


def test_a_key_of_format_2_needs_format_2(tmp_path):
    protocol = flickering_protocol(tmp_path / "p", higher_is_better=False)
    assert "higher_is_better, write `format: 2`" in harness("protocol", "show", protocol, code=2).output


@pytest.mark.parametrize(
    ("condition", "statuses"),
    [
        ({"field": "group"}, "ok ok ok -"),
        ({"field": "group", "one_of": ["a"]}, "ok - ok -"),
        ({"field": "group", "one_of": ["a"], "or_absent": True}, "ok - ok ok"),
        ({"field": "group", "one_of": ["b"], "when": {"kind": "7"}}, "- ok ok ok"),
    ],
)
def test_a_metric_applies_to_some_cases(videos, tmp_path, condition, statuses):
    fields = [{"group": "a", "kind": 7}, {"group": "b"}, {"tags": {"group": ["a", "b"]}}, {}]
    cases = write_lines(
        tmp_path / "c.jsonl",
        [{"sample_id": n, "video": f"{n:02}.mp4"} | each for n, each in enumerate(fields)],
    )
    protocol = flickering_protocol(tmp_path / "p", as_format=2, applies_to=[condition])
    harness("run", videos, "-p", protocol, "--cases", cases, "-o", tmp_path / "r")
    assert (
        " ".join(row["status"] for row in rows_of(tmp_path / "r").values()).replace("not_applicable", "-")
        == statuses
    )
    harness("reproduce", tmp_path / "r", videos, "-o", tmp_path / "audit")


def test_where_lower_is_better_ranks_verdicts_and_totals_turn_round(world):
    top = {"totals": {"total": {FLICKERING: term(0.5)}}}
    protocol = ("-p", flickering_protocol(world.folder / "p", as_format=2, higher_is_better=False, top=top))
    high, low = (
        world.score("high", [10, 20, 30, 40], *protocol),
        world.score("low", [50, 61, 70, 81], *protocol),
    )
    for ranking in world.board(high, low)["rankings"]:
        assert [(place["model"], place["rank"]) for place in ranking["places"]] == [("low", 1), ("high", 2)]
    assert api.compare(high, low).metrics[FLICKERING].better == "second"
    assert api.verify(high).summary.totals["total"].value == pytest.approx((1 - MEAN) / 0.5)


def test_a_misspelt_choice_of_metrics_is_mentioned(videos, tmp_path):
    (tmp_path / "c.csv").write_text(
        f"sample_id,video,only_metrics\na,00.mp4,flikering\nb,01.mp4,{FLICKERING}\n"
    )
    done = harness("run", videos, *QUICK, "--cases", tmp_path / "c.csv", "-o", tmp_path / "r")
    assert "protocols lack: flikering" in done.stderr
    assert [row["status"] for row in rows_of(tmp_path / "r").values()] == ["not_applicable", "ok"]


def test_totals_of_totals(videos, tmp_path):
    totals = {
        "left": {"a": term(0.5)},
        "right": {"b": term(0, 2), "a": term()},
        "all": {"left": term(weight=4), "right": term()},
    }
    protocol = flickering_protocol(tmp_path / "p", as_format=2, names="ab", top={"totals": totals})
    found = api.evaluate(videos, protocol, tmp_path / "r").summary.totals
    assert found["all"].value == pytest.approx((4 * (MEAN - 0.5) / 0.5 + (MEAN / 2 + MEAN) / 2) / 5)
    partial = api.evaluate(videos, protocol, tmp_path / "partial", metrics="a").summary.totals
    assert (partial["left"], partial["all"].value, partial["all"].lacking) == (found["left"], None, ["b"])


def test_a_total_cannot_depend_on_itself(tmp_path):
    protocol = flickering_protocol(
        tmp_path / "p", as_format=2, top={"totals": {"a": {"b": term()}, "b": {"a": term()}}}
    )
    harness("protocol", "show", protocol, code=2)


@pytest.fixture
def bundle(tmp_path):
    """It has no metric of its own: only a total over a shipped protocol and one in a folder beside it."""
    part = load_protocol(flickering_protocol(tmp_path / "part", names=["second"]))
    includes = [
        {"name": each.name, "digest": each.digest} for each in (part, load_protocol("vbench_quality_v1"))
    ]
    top = {"includes": includes, "totals": {"both": {FLICKERING: term(), "second": term(0, 2)}}}
    return flickering_protocol(tmp_path / "bundle", as_format=2, names=[], top=top)


def test_included_metrics_keep_their_own_protocols(bundle, result, videos, tmp_path):
    whole = api.evaluate(
        videos, bundle, tmp_path / "whole", metrics=[FLICKERING, "second"], model_name="whole"
    )
    assert {row.metric: row.protocol for row in whole.rows} == {
        FLICKERING: "vbench_quality_v1",
        "second": "part",
    }
    assert whole.summary.totals["both"].value == pytest.approx(0.75 * MEAN)
    assert api.compare(result, whole).metrics[FLICKERING].difference == 0
    harness("run", videos, "-p", tmp_path / "part", "-o", result)
    harness("keys", "export", "-o", tmp_path / "key.json")
    harness(
        "benchmark", "B", "--from", whole.path, "--keys", tmp_path / "key.json", "-o", tmp_path / "b.json"
    )
    board = api.leaderboard([result, whole], tmp_path / "site", benchmark=tmp_path / "b.json")
    assert (board.rankings[0].metric, len(board.rankings[0].places)) == ("both", 2)
    assert api.reproduce(whole, videos, tmp_path / "audit").reproduced


def test_an_included_protocol_is_held_to_its_digest(bundle, videos, tmp_path):
    with (tmp_path / "part" / "protocol.yaml").open("a") as definition:
        definition.write("\n# edited\n")
    assert "includes part" in harness("run", videos, "-p", bundle, "-o", tmp_path / "r", code=4).output


class TestDimensionsOnTheirOwnVideos:
    @pytest.fixture
    def score(self, tmp_path):
        protocol = flickering_protocol(
            tmp_path / "p", names="ab", top={"totals": {"total": {"a": term(), "b": term()}}}
        )

        def run(model, dimension, videos):
            for name, level in videos.items():
                write_exact(tmp_path / model / dimension / f"{name}.mp4", flat(0, level))
            options = {"metrics": dimension, "model_name": model}
            return api.evaluate(
                tmp_path / model / dimension, protocol, tmp_path / f"{model}-{dimension}", **options
            )

        return run

    def test_merge_into_one_result_with_its_total(self, score, tmp_path):
        parts = [score("m", "a", {"x": 10, "shared": 20}), score("m", "b", {"shared": 20, "y": 60, "z": 70})]
        merged = api.merge(parts, tmp_path / "merged")
        assert merged.complete
        assert [each.mean for each in merged.summary.metrics.values()] == pytest.approx(
            [1 - 15 / 255, 1 - 50 / 255]
        )
        assert merged.summary.totals["total"].value == pytest.approx(1 - 32.5 / 255)
        assert api.merge(parts[::-1], tmp_path / "reversed").contents.cases == merged.contents.cases
        for dimension in "ab":
            shutil.copytree(tmp_path / "m" / dimension, tmp_path / "together", dirs_exist_ok=True)
        assert api.reproduce(merged, tmp_path / "together", tmp_path / "audit").reproduced

    def test_a_board_holds_each_dimension_to_its_own_videos(self, score, tmp_path):
        full = api.merge(
            [score("full", "a", {"x": 10, "y": 90}), score("full", "b", {"y": 90, "z": 5})], tmp_path / "f"
        )
        thin = api.merge(
            [score("thin", "a", {"x": 10}), score("thin", "b", {"y": 90, "z": 5})], tmp_path / "t"
        )
        harness("keys", "export", "-o", tmp_path / "key.json")
        harness(
            "benchmark", "B", "--from", full.path, "--keys", tmp_path / "key.json", "-o", tmp_path / "b.json"
        )
        board = api.leaderboard([full, thin], tmp_path / "site", benchmark=tmp_path / "b.json")
        assert [(each.model, each.reasons[0]) for each in board.unranked] == [
            ("thin", "its choice of metrics differs in y")
        ]

    def test_two_videos_cannot_share_a_name(self, score, tmp_path):
        with pytest.raises(api.HarnessError, match="the case x has another video"):
            api.merge([score("m", "a", {"x": 10}), score("m", "b", {"x": 11})], tmp_path / "merged")
