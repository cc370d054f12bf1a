"""VBench's list of prompts, for text-to-video or for image-to-video."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from harness.errors import InputError
from harness.files import read_document

# The fields that the list gives to the rules. A user's own cases may give them too.
RULE_INPUTS = (
    "action",
    "appearance_style",
    "camera_motion",
    "color",
    "object",
    "object_a",
    "object_b",
    "objects",
    "relationship",
    "scene",
)


class _Listed(msgspec.Struct):
    prompt_en: str
    dimension: Annotated[list[str], Meta(min_length=1)]
    auxiliary_info: dict[str, Any] = {}
    image_name: str | None = None


@dataclass(frozen=True, eq=False)
class Entry:
    line: int  # It counts from 1.
    prompt: str
    dimensions: list[str]
    inputs: dict[str, Any]
    image_name: str | None

    @property
    def group(self) -> str:
        """VBench names the folder of these prompts' videos after their first dimension."""
        return self.dimensions[0]


class Prompts:
    def __init__(self, path: Path) -> None:
        listed = read_document(path, list[_Listed], "VBench's list of prompts")
        try:
            self.entries = [
                Entry(line, each.prompt_en, each.dimension, _inputs(each), each.image_name)
                for line, each in enumerate(listed, 1)
            ]
        except (KeyError, TypeError) as error:
            raise InputError(f"{path}: an entry's auxiliary_info is not VBench's ({error})") from None
        self.groups: dict[str, list[Entry]] = defaultdict(list)
        self._by_text: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self.groups[entry.group].append(entry)
            self._by_text[_plain(entry.prompt)].append(entry)
        self.dimensions = {name for entry in self.entries for name in entry.dimensions}

    def with_text(self, text: str) -> list[Entry]:
        """Two texts of the standard suite each belong to two groups."""
        return self._by_text.get(_plain(text), [])


def _plain(text: str) -> str:
    """Some file systems store an accent apart from its letter, and spreadsheets change spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _inputs(listed: _Listed) -> dict[str, Any]:
    """VBench reads some of these from the list, and cuts the others out of the prompt."""
    group, prompt = listed.dimension[0], listed.prompt_en
    given = listed.auxiliary_info.get(group, {})
    match group:
        case "multiple_objects":
            return {"objects": given["object"].split(" and ")}
        case "color":
            return {"color": given["color"], "object": prompt.partition(f"{given['color']} ")[2]}
        case "scene" | "spatial_relationship":
            return dict(given[group])
        case "human_action":
            return {"action": prompt.lower().rpartition("person is ")[2]}
        case "camera_motion":
            return {"camera_motion": prompt.rpartition("camera ")[2]}
    return dict(given)
