"""VMBench's protocols on small seeded networks, saved as the real files are."""

import io
import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import sentencepiece
import torch
from onnx import TensorProto, helper, numpy_helper
from safetensors.torch import save_file

from benchmarks.stand_ins import Edit, stand_in
from harness.networks import grounding_dino, q_align, videomae
from harness.networks.seeded import seeded_state
from harness.protocol.shipped import load_protocol

DETECTOR = {
    "backbone_config": {
        "model_type": "swin",
        "embed_dim": 16,
        "depths": [1, 1, 2, 1],
        "num_heads": [1, 2, 4, 8],
        "window_size": 4,
        "out_indices": [2, 3, 4],
    },
    "text_config": {
        "model_type": "bert",
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    },
    "d_model": 64,
    "num_queries": 2,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
}
_TRANSFORMER = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
RATER = _TRANSFORMER | {
    "vocab_size": 64,
    "visual_config": {
        "visual_model": _TRANSFORMER | {"image_size": 112},
        "visual_abstractor": _TRANSFORMER | {"encoder_hidden_size": 64, "grid_size": 8},
    },
}
WIDE_RATER = RATER | {
    "hidden_size": 1024,
    "intermediate_size": 2752,
    "num_attention_heads": 8,
    "visual_config": {
        "visual_model": {"num_hidden_layers": 2, "image_size": 448},
        "visual_abstractor": {"num_hidden_layers": 1, "grid_size": 32},
    },
}


def shorten(document: dict[str, Any]) -> None:
    """For timing: real input sizes, with fewer layers. CoTracker is whole, and SAM 2 is the tiny one."""
    weights = document["weights"]
    weights["segmenter"]["architecture"]["config"]["vision_config"] |= {
        "num_hidden_layers": 2,
        "global_attn_indexes": [1],
    }
    weights["classifier"]["architecture"]["config"]["num_hidden_layers"] = 1
    tiny = load_protocol("robust_mask_contrast_v1").definition.weights["tracker"]
    weights["tracker"]["architecture"]["config"] = tiny.architecture["config"]
    weights["tracker"] |= {
        "source": msgspec.to_builtins(tiny.source),
        "sha256": tiny.sha256,
        "size": tiny.size,
    }


def shrink(document: dict[str, Any]) -> None:
    """For tests: as small as each network allows."""
    shorten(document)
    weights = {role: weight.get("architecture") for role, weight in document["weights"].items()}
    weights["detector"] |= {"short_side": 128, "max_side": 213}
    vision = {
        "hidden_size": 32,
        "mlp_dim": 64,
        "num_hidden_layers": 2,
        "global_attn_indexes": [1],
        "image_size": 256,
    }
    weights["segmenter"]["config"]["vision_config"] |= vision
    weights["segmenter"]["config"]["prompt_encoder_config"] = {"image_size": 256}
    weights["classifier"]["config"] |= _TRANSFORMER | {"image_size": 56}
    document["metrics"]["vmbench_commonsense_adherence"]["settings"]["side"] = 56
    for role in ("point_tracker", "event_tracker"):
        weights[role] |= {"size": [128, 96], "iterations": 2}
    for metric in ("vmbench_perceptible_amplitude", "vmbench_temporal_coherence"):
        document["metrics"][metric]["settings"]["tracking"] |= {"grid": 8, "helper_grid": 2}
    weights["tracker"]["image_size"] = 256


def _pooling_graph(size: tuple[int, int], outputs: dict[str, tuple[int, int]]) -> bytes:
    """The input and outputs of an RTM export around one seeded layer. The real graph comes with its file."""
    width, height = size
    nodes = [
        helper.make_node(
            "AveragePool",
            ["input"],
            ["pooled"],
            kernel_shape=[height // 4, width // 4],
            strides=[height // 4, width // 4],
        ),
        helper.make_node("Flatten", ["pooled"], ["flat"]),
    ]
    constants = {}
    for name, shape in outputs.items():
        constants[f"{name}_weight"] = seeded_state({name: (shape[0] * shape[1], 48)})[name].numpy().T
        constants[f"{name}_shape"] = np.array([1, *shape])
        constants[f"{name}_offset"] = np.array([0, 0, 300, 300, 0] if name == "dets" else 0, np.float32)
        nodes += [
            helper.make_node("MatMul", ["flat", f"{name}_weight"], [f"{name}_raw"]),
            helper.make_node("Reshape", [f"{name}_raw", f"{name}_shape"], [f"{name}_shaped"]),
            helper.make_node("Add", [f"{name}_shaped", f"{name}_offset"], [name]),
        ]
    graph = helper.make_graph(
        nodes,
        "seeded",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, height, width])],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, *shape])
            for name, shape in outputs.items()
        ],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6
    ).SerializeToString()


def _tokenizer(architecture: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([architecture["before"], architecture["after"]]),
        user_defined_symbols=[f"\u2581{word}" for word in architecture["levels"]],
        model_writer=file,
        vocab_size=64,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    return file.getvalue()


def vmbench_stand_in(
    parent: str,
    folder: Path,
    edit: Edit = shrink,
    detector: dict[str, Any] = DETECTOR,
    rater: dict[str, Any] = RATER,
) -> Path:
    """SAM 2 and the detector's vocabulary stay real. `detector` and `rater` are those networks' `config.json`."""
    document = msgspec.json.decode(msgspec.json.encode(load_protocol(parent).definition))
    edit(document)
    architectures = {role: weight.get("architecture") for role, weight in document["weights"].items()}
    data = {
        "detector_config": json.dumps(detector).encode(),
        "rater_config": json.dumps(rater).encode(),
        "rater_tokenizer": _tokenizer(architectures["rater"]),
        "person_detector": _pooling_graph((640, 640), {"dets": (3, 5)}),
        "pose": _pooling_graph((192, 256), {"simcc_x": (17, 384), "simcc_y": (17, 512)}),
    }
    place = folder.parent / f"{folder.name}-files"
    place.mkdir(parents=True)
    files = {role: place / role for role in (*data, "detector", "classifier", "rater", "rater_second_shard")}
    for role, content in data.items():
        files[role].write_bytes(content)
    save_file(
        seeded_state(grounding_dino.layout({}, data["detector_config"]), {"bbox_embed": 0.1}),
        files["detector"],
    )
    torch.save({"module": seeded_state(videomae.layout(architectures["classifier"]))}, files["classifier"])
    tensors = [
        (name, each.half()) for name, each in seeded_state(q_align.layout({}, data["rater_config"])).items()
    ]
    torch.save(dict(tensors[: len(tensors) // 2]), files["rater"])
    torch.save(dict(tensors[len(tensors) // 2 :]), files["rater_second_shard"])
    return stand_in(parent, folder, ("segmenter", "point_tracker", "event_tracker"), files, edit)
