format: 1
name: clip_background_v1
title: WorldAtlas background consistency

weights:
  encoder:
    network: clip
    architecture: {model: ViT-B-32-quickgelu}
    source:
      hub: timm/vit_base_patch32_clip_224.openai
      revision: a6f597a30f7b82c51704746581f9a4e41421e878
      file: open_clip_model.safetensors
    format: safetensors
    sha256: e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31
    size: 605143284
    licence: MIT
    precision: {cpu: float32, cuda: float32}

metrics:
  background_consistency:
    implementation: sampled_similarity/1
    units: cosine
    networks: {encoder: encoder}
    worldatlas_suites: [image_static, video_static, video_dynamic]
    settings:
      frames: 12
      preprocessing:
        side: 224
        resize: pillow_bicubic
        centre_crop: floor
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
      report_half_point: 0.03
      window_margin: 0.5
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
