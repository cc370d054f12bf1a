"""Build the prompt that WorldAtlas scores a video against, from the annotations of its source image."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import InputError
from harness.files import read_document

INDEX = "image_annotations.json"
_DIRECTIONS = {
    **dict.fromkeys(("move", "orbit", "pan"), ("left", "right")),
    **dict.fromkeys(("tilt", "pedestal"), ("up", "down")),
}
# Each way to write a camera move, and the words for it in a prompt.
_MOVES = {
    **{f"{kind}_{way}": f"{kind} {way}" for kind, ways in _DIRECTIONS.items() for way in ways},
    **{f"{kind}{way}": f"{kind} {way}" for kind in ("tilt", "pedestal") for way in _DIRECTIONS[kind]},
    **{f"truck_{way}": f"move {way}" for way in _DIRECTIONS["move"]},
    **dict.fromkeys(("fixed", "stay"), "fixed"),
    **dict.fromkeys(("push_in", "dolly_in", "zoom_in"), "push in"),
    **dict.fromkeys(("pull_out", "dolly_out", "zoom_out"), "pull out"),
    **dict.fromkeys(("roll_cw", "rollcw"), "roll clockwise"),
    **dict.fromkeys(("roll_ccw", "rollccw"), "roll counterclockwise"),
}


class _Spec(msgspec.Struct):
    """A `generation_spec`. Its lists may be nested."""

    mode: str | None = None
    prompt: str | None = None
    camera_path: Any = None
    segment_prompts: Any = None
    prompt_list: Any = None


class _Entry(msgspec.Struct):
    relative_path: str = ""
    caption: Any = None
    instructions: Any = None
    generation_spec: _Spec | None = None

    def prompt(self) -> str:
        is_whole = isinstance(self.caption, dict) and isinstance(self.instructions, dict)
        return _target(self.generation_spec) if is_whole and self.generation_spec else ""


class _Index(msgspec.Struct):
    items: list[_Entry] | dict[str, _Entry]


class Annotations:
    """Those of one image root: its index, and for any other image the folder `annotations/STEM_ann` beside it."""

    def __init__(self, root: Path) -> None:
        self._root, self._indexed = root, dict[str, str]()
        if not (path := root / INDEX).exists():
            return
        kind: Any = list[_Entry] | _Index
        index = read_document(path, kind, "a list of WorldAtlas's annotations, or an object with `items`")
        items = index.items if isinstance(index, _Index) else index
        named = items.items() if isinstance(items, dict) else ((each.relative_path, each) for each in items)
        for written, entry in named:
            name, prompt = unicodedata.normalize("NFC", written.replace("\\", "/")), entry.prompt()
            if name and self._indexed.setdefault(name, prompt) != prompt:
                raise InputError(f"{path} gives {name} two different prompts")

    def prompt_of(self, relative_path: str) -> str:
        """It is empty where WorldAtlas scores no alignment, as for an image without instructions."""
        if relative_path in self._indexed:
            return self._indexed[relative_path]
        image = self._root / relative_path
        folder = image.parent / "annotations" / f"{image.stem}_ann"
        spec = folder / "generation_spec.json"
        if not (spec.exists() and (folder / "instructions.json").exists()):
            return ""
        return _target(read_document(spec, _Spec, "a generation_spec of WorldAtlas"))


def _target(spec: _Spec) -> str:
    """What WorldAtlas's manifest calls `prompt_target`. The first of `prompt_list` describes the source image."""
    segments, scenes = list(_texts(spec.segment_prompts)), list(_texts(spec.prompt_list))[1:]
    written = (text.lower().replace("-", "_").replace(" ", "_") for text in _texts(spec.camera_path))
    moves = [_MOVES[name] for name in written if name in _MOVES]
    match (spec.mode or "").strip().lower():
        case "static":
            built = list(map(_segment, moves, scenes)) if len(scenes) >= len(moves) else []
            return " ".join(segments or built or scenes[:1])
        case "dynamic":
            built = [_segment(moves[0] if moves else "fixed", text) for text in _texts(spec.prompt)]
            return "".join(segments[:1] or built)
    return "".join(segments[:1] or scenes[:1])


def _segment(move: str, text: str) -> str:
    return f"Camera {move}. {text}" + ("" if text.endswith((".", "!", "?")) else ".")


def _texts(value: Any) -> Iterator[str]:
    """Every text that is not blank, at any depth, with single spaces."""
    if isinstance(value, str) and value.split():
        yield " ".join(value.split())
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
