"""Labs with keys of their own, and boards of what they score."""

import json
from dataclasses import replace

import yaml
from msgspec.structs import replace as changed
from PIL import Image

from harness import verify
from harness.attest.result import signed_files
from harness.files import write_tree
from tests.support.command import FLICKERING, QUICK, harness, printed
from tests.support.videos import write_model

LABS = ("lab", "rival", "organiser")


class World:
    """Everyone may submit and audit. Commands run as the user last named."""

    def __init__(self, folder, become):
        self.folder, self.become = folder, become
        for lab in LABS[::-1]:
            become(lab)
            roles = ("--role", "submitter", "--role", "auditor")
            harness("keys", "export", "--name", lab, *roles, "-o", folder / f"{lab}.json")
        self.trust = [part for lab in LABS for part in ("--trust", folder / f"{lab}.json")]
        self.definition = folder / "benchmark.json"

    def videos(self, name):
        return self.folder / "videos" / name

    def score(self, name, flickers, *more, by="lab", code=0):
        self.become(by)
        if flickers:
            write_model(self.videos(name), flickers)
        protocol = () if "-p" in more else QUICK
        harness("run", self.videos(name), *protocol, *more, "-o", self.folder / name, code=code)
        return self.folder / name

    def define(self, result):
        keys = ["--keys" if part == "--trust" else part for part in self.trust]
        harness("benchmark", "B", "--from", result, *keys, "-o", self.definition)
        return json.loads(self.definition.read_text())

    def audit(self, result, videos, *more, by="organiser", code=0):
        self.become(by)
        output = self.folder / f"audit{len(list(self.folder.glob('audit*')))}"
        harness("reproduce", result, videos, *self.trust, *more, "-o", output, code=code)
        return output

    def forge(self, result, name, edit=lambda row: row, by="lab", **changes):
        """The result with edited rows, consistently summed and signed."""
        contents = verify(result, trust=self.trust[1::2]).contents
        self.become(by)
        changes = {"rows": list(map(edit, contents.rows))} | changes
        write_tree(self.folder / name, signed_files(replace(contents, **changes)))
        return self.folder / name

    def board(self, *entries, code=0):
        rules = ("--benchmark", self.definition) if self.definition.exists() else self.trust
        return printed("leaderboard", *entries, *rules, "-o", self.folder / "site", code=code)


def ranks(board):
    return {place["model"]: place["rank"] for place in board["rankings"][0]["places"]}


def reasons(board):
    return {each["source"]: "; ".join(each["reasons"]) for each in board["unranked"]}


def assurances(board):
    return {entry["model"]: entry["assurance"] for entry in board["entries"]}


def inflated(row, by=0.05):
    return changed(row, raw=row.raw + by, score=row.score + by)


def flickering_protocol(folder, *, as_format=1, top=None, names=(FLICKERING,), **keys):
    """A protocol whose metrics are all flickering, with these further keys."""
    harness("protocol", "new", folder.name, "--from", "vbench_quality_v1", "-o", folder)
    definition = yaml.safe_load((folder / "protocol.yaml").read_text())
    metrics = dict.fromkeys(names, definition["metrics"][FLICKERING] | keys)
    definition |= {"format": as_format, "weights": {}, "totals": {}, "metrics": metrics} | (top or {})
    (folder / "protocol.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(definition)), sort_keys=False))
    (folder / "schemas" / "row.schema.json").write_text("{}")
    return folder


def write_frames(folder, levels):
    folder.mkdir(parents=True)
    for number, level in enumerate(levels):
        Image.new("RGB", (32, 32), (level,) * 3).save(folder / f"{number}.png")
