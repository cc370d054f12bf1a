"""The hub's checkpoints name their tensors as transformers does. This maps the `sam2` package's to them."""

import re
from collections.abc import Iterable

from harness.networks.checkpoint import Layout, State

# Applied in order; each rule sees the result of those before it.
_RULES = [
    (r"^maskmem_tpos_enc", "memory_temporal_positional_encoding"),
    (r"^no_mem_embed", "no_memory_embedding"),
    (r"^no_mem_pos_enc", "no_memory_positional_encoding"),
    (r"^no_obj_ptr", "no_object_pointer"),
    (r"^no_obj_embed_spatial", "occlusion_spatial_embedding_parameter"),
    (r"^obj_ptr_tpos_proj", "temporal_positional_encoding_projection_layer"),
    (r"^obj_ptr_proj", "object_pointer_proj"),
    (r"^sam_", ""),
    # Image encoder
    (r"^image_encoder\.trunk", "vision_encoder.backbone"),
    (r"^image_encoder\.(neck\.convs\.\d)\.conv", r"vision_encoder.\1"),
    (r"patch_embed\.proj", "patch_embed.projection"),
    # Perceptrons with two layers, then those with three
    (r"\.mlp\.layers\.0", ".mlp.proj_in"),
    (r"\.mlp\.layers\.1", ".mlp.proj_out"),
    (r"(_head|_proj|_mlps\.\d)\.layers\.0", r"\1.proj_in"),
    (r"(_head|_proj|_mlps\.\d)\.layers\.1", r"\1.layers.0"),
    (r"(_head|_proj|_mlps\.\d)\.layers\.2", r"\1.proj_out"),
    # Memory encoder
    (r"^memory_encoder\.out_proj", "memory_encoder.projection"),
    (r"pix_feat_proj", "feature_projection"),
    (r"\.fuser\.", ".memory_fuser."),
    (r"\.dwconv", ".depthwise_conv"),
    (r"\.pwconv", ".pointwise_conv"),
    (r"\.gamma$", ".scale"),
    (r"downsampler\.encoder\.12\.", "downsampler.final_conv."),
    *[(rf"downsampler\.encoder\.{3 * n}\.", f"downsampler.layers.{n}.conv.") for n in range(4)],
    *[(rf"downsampler\.encoder\.{3 * n + 1}\.", f"downsampler.layers.{n}.layer_norm.") for n in range(4)],
    # Prompt encoder
    (r"pe_layer\.positional_encoding_gaussian_matrix", "shared_embedding.positional_embedding"),
    (r"point_embeddings\.\d", "point_embed"),
    *[(rf"mask_downscaling\.{3 * n}", f"mask_embed.conv{n + 1}") for n in range(3)],
    *[(rf"mask_downscaling\.{3 * n + 1}", f"mask_embed.layer_norm{n + 1}") for n in range(2)],
    # Mask decoder
    (r"output_upscaling\.0", "upscale_conv1"),
    (r"output_upscaling\.1", "upscale_layer_norm"),
    (r"output_upscaling\.3", "upscale_conv2"),
    # Everywhere
    (r"\.out_proj", ".o_proj"),
    (r"\.norm", ".layer_norm"),
]
_POINT_EMBEDDING = re.compile(r"point_embeddings\.(\d)")


def _hub_name(name: str) -> str:
    for pattern, replacement in _RULES:
        name = re.sub(pattern, replacement, name)
    return name


def hub_layout(layout: Layout) -> Layout:
    """The hub file's layout for a `sam2` model's."""
    shapes = {_hub_name(name): shape for name, shape in layout.items()}
    # The hub joins the four point embeddings, and stores the position matrix twice.
    shapes["prompt_encoder.point_embed.weight"] = (4, shapes["prompt_encoder.point_embed.weight"][1])
    matrix = shapes["prompt_encoder.shared_embedding.positional_embedding"]
    return shapes | {"shared_image_embedding.positional_embedding": matrix}


def from_hub(state: State, names: Iterable[str]) -> State:
    """A hub checkpoint's tensors under a `sam2` model's `names`."""
    renamed = {}
    for name in names:
        tensor = state[_hub_name(name)]
        point = _POINT_EMBEDDING.search(name)
        renamed[name] = tensor[int(point[1])][None] if point else tensor
    return renamed
