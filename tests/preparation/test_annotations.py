"""The prompts that `bind` builds from WorldAtlas's annotations."""

import json

import pytest

from harness.errors import InputError
from harness.preparation.annotations import INDEX, Annotations

IMAGE = "static/stylized/indoor/city/7.png"
SCENES = ["The start", " A  hall ", "A door!"]


def entry(**spec):
    return {"relative_path": IMAGE, "caption": {}, "instructions": {}, "generation_spec": spec}


def prompt_in(folder, document):
    (folder / INDEX).write_text(json.dumps(document))
    return Annotations(folder).prompt_of(IMAGE)


@pytest.mark.parametrize(
    ("spec", "prompt"),
    [
        ({"mode": "static", "segment_prompts": ["One.", "", " Two\n"], "prompt_list": SCENES}, "One. Two"),
        (
            {"mode": "Static", "camera_path": ["Dolly-In", "wobble", "rollccw"], "prompt_list": SCENES},
            "Camera push in. A hall. Camera roll counterclockwise. A door!",
        ),
        (
            {"mode": "static", "camera_path": ["truck left"], "prompt_list": SCENES},
            "Camera move left. A hall.",
        ),
        ({"mode": "static", "camera_path": ["stay"] * 3, "prompt_list": SCENES}, "A hall"),
        ({"mode": "dynamic", "segment_prompts": ["One.", "Two."], "prompt": "A dog"}, "One."),
        ({"mode": "dynamic", "prompt": "A dog"}, "Camera fixed. A dog."),
        ({"mode": "dynamic", "prompt": "A dog?", "camera_path": "tiltup"}, "Camera tilt up. A dog?"),
        ({"mode": "dynamic", "prompt_list": SCENES}, ""),
        ({"prompt_list": SCENES}, "A hall"),
    ],
)
def test_the_prompt(tmp_path, spec, prompt):
    assert prompt_in(tmp_path, [entry(**spec)]) == prompt


def test_each_form_of_the_annotations(tmp_path):
    whole = entry(segment_prompts=["One."])
    assert prompt_in(tmp_path, {"items": [whole]}) == "One."
    assert prompt_in(tmp_path, {"items": {IMAGE.replace("/", "\\"): whole}}) == "One."
    assert prompt_in(tmp_path, [whole | {"instructions": None}]) == ""
    assert prompt_in(tmp_path, [whole | {"caption": None}]) == ""
    folder = (tmp_path / IMAGE).parent / "annotations" / "7_ann"
    folder.mkdir(parents=True)
    (folder / "generation_spec.json").write_text('{"segment_prompts": ["Beside it."]}')
    assert prompt_in(tmp_path, []) == ""
    (folder / "instructions.json").write_text("{}")
    assert (prompt_in(tmp_path, []), prompt_in(tmp_path, [whole])) == ("Beside it.", "One.")


def test_annotations_that_could_be_misread_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"image_annotations\.json .*`items`"):
        prompt_in(tmp_path, {IMAGE: entry()})
    with pytest.raises(InputError, match="two different prompts"):
        prompt_in(tmp_path, [entry(segment_prompts="One."), entry(segment_prompts="Two.")])
