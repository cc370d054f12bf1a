"""VBench's own Tag2Text and its `scene`. This runs in the second environment."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import torch
from transformers import BertTokenizer
from vbench.scene import scene
from vbench.third_party.tag2Text import tag2text
from vbench.utils import load_video, tag2text_transform


def load(checkpoint: str, vocabulary: str, device: str, architecture: dict[str, Any]) -> Callable[..., Any]:
    model = _model(vocabulary, architecture)
    with mock.patch.object(tag2text, "read_json", return_value=architecture["swin"]):
        model, report = tag2text.load_checkpoint_swinbase(model, checkpoint, {"image_size": 384})
    missing = [name for name in report.missing_keys if not name.endswith(("_index", "attn_mask"))]
    if missing or report.unexpected_keys:
        raise ValueError(f"the file lacks {missing} and has the unknown {report.unexpected_keys}")
    model.eval().to(device)
    search = architecture["search"]
    lengths = {name: search[name] for name in ("min_length", "max_length")}
    generate = partial(model.generate, num_beams=search["beams"], **lengths)
    captions: list[str] = []

    def recording(*arguments: Any, **options: Any) -> Any:
        found = generate(*arguments, **options)
        captions[:] = found[0]
        return found

    model.generate = recording

    @torch.no_grad()  # VBench leaves autograd on. Turning it off only makes the peer faster and smaller.
    def answer(video: str, wanted: str | None = None, frame: int = 0) -> dict[str, Any]:
        """The video's value for the `wanted` scene and its 16 captions, or else all about one frame."""
        if wanted is not None:
            entry = {"auxiliary_info": {"scene": {"scene": wanted}}, "video_list": [video]}
            return {"value": scene(model, [entry], device)[0], "captions": captions}
        pixels = load_video(video, return_tensor=False, width=384, height=384)[frame]
        logits: list[torch.Tensor] = []
        with model.fc.register_forward_hook(lambda *call: logits.append(call[2][0])):
            (caption,), (tags,) = generate(
                tag2text_transform(384)(pixels)[None].to(device), return_tag_predict=True
            )
        return {"caption": caption, "tags": tags, "logits": logits[0]}

    return answer


def _model(vocabulary: str, architecture: dict[str, Any]) -> Any:
    """The original's constructor, with the protocol's sizes, and without its fetch of BERT's weights."""
    text, swin = architecture["text"], architecture["swin"]
    width = text["width"]
    vision = swin | {"image_res": 384, "vision_width": swin["embed_dim"] << (len(swin["depths"]) - 1)}
    read_config, decoder = tag2text.BertConfig.from_json_file, tag2text.BertLMHeadModel
    make_swin = tag2text.SwinTransformer

    def config(path: str) -> Any:
        found = read_config(path)
        sizes = architecture["tagging"] if "q2l" in path else text
        found.update({"hidden_size": width, "intermediate_size": 4 * width})
        found.update({"num_hidden_layers": sizes["layers"], "num_attention_heads": sizes["heads"]})
        return found

    def make_decoder(config: Any) -> Any:
        config.encoder_width = width
        return decoder(config)

    with (
        mock.patch.object(BertTokenizer, "from_pretrained", return_value=BertTokenizer(vocabulary)),
        mock.patch.object(
            tag2text.BertModel, "from_pretrained", lambda _, **given: tag2text.BertModel(**given)
        ),
        mock.patch.object(tag2text.BertConfig, "from_json_file", config),
        mock.patch.multiple(
            tag2text,
            read_json=lambda _: vision,
            BertLMHeadModel=make_decoder,
            SwinTransformer=lambda **given: make_swin(**given | {"patch_size": swin["patch_size"]}),
        ),
    ):
        model = tag2text.Tag2Text_Caption(image_size=384, vit="swin_b")
    model.fc = tag2text.GroupWiseLinear(model.num_class, width)
    return model
