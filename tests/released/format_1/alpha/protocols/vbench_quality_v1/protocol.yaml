format: 1
name: vbench_quality_v1
title: VBench's seven quality dimensions

weights:
  subject_encoder:
    network: dino
    architecture: {model: vit_base_patch16_224}
    source:
      hub: timm/vit_base_patch16_224.dino
      revision: 4735e392aa9f07d74d9aa296f7be800da73699df
      file: model.safetensors
    format: safetensors
    sha256: 93181583427d6de3e18ab0e6ee4df35736cfc51a3c1bf9ae0e9b53b1316598dc
    size: 343208550
    licence: Apache-2.0
    precision: {cpu: float32, cuda: float32}
  background_encoder:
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
    precision: {cpu: float32, cuda: float16}
  interpolator:
    network: amt
    architecture: {radius: 3, levels: 4, flows: 3}
    source:
      hub: lalala125/AMT
      revision: 31d0420ef7788f6dc22aad3445148705007141bb
      file: amt-s.pth
    format: torch
    sha256: 07e7e03405c213fe4405678db9b42d05671e48c56faf6a441b99bb0047d3cf77
    size: 12038359
    licence: non-commercial
    precision: {cpu: float32, cuda: float32}
  flow:
    network: raft
    architecture: {iterations: 20, radius: 4, levels: 4}
    source:
      url: https://dl.dropboxusercontent.com/s/4j4z58wuv8o0mfz/models.zip
      archive_member: models/raft-things.pth
      file: raft-things.pth
    format: torch
    sha256: fcfa4125d6418f4de95d84aec20a3c5f4e205101715a79f193243c186ac9a7e1
    size: 21108000
    licence: BSD-3-Clause
    precision: {cpu: float32, cuda: float32}
  aesthetic_encoder:
    network: clip
    architecture: {model: ViT-L-14-quickgelu}
    source:
      hub: timm/vit_large_patch14_clip_224.openai
      revision: 18d0535469bb561bf468d76c1d73aa35156c922b
      file: open_clip_model.safetensors
    format: safetensors
    sha256: 9ce2e8a8ebfff3793d7d375ad6d3c35cb9aebf3de7ace0fc7308accab7cd207e
    size: 1710517724
    licence: MIT
    precision: {cpu: float32, cuda: float16}
  aesthetic_head:
    network: aesthetic_head
    architecture: {widths: [768, 1]}
    source:
      url: https://raw.githubusercontent.com/LAION-AI/aesthetic-predictor/6d122adad522ab246644d9dc1c6d7a3810ee255f/sa_0_4_vit_l_14_linear.pth
      revision: 6d122adad522ab246644d9dc1c6d7a3810ee255f
      file: sa_0_4_vit_l_14_linear.pth
    format: torch
    sha256: 2cd4e60f4f24ae3bcd57b847b13c1f3ba27edc28cc1a7f9ce74ee9f421243cba
    size: 4071
    licence: MIT
    precision: {cpu: float32, cuda: float32}
  quality:
    network: musiq
    architecture: {}
    source:
      url: https://github.com/chaofengc/IQA-PyTorch/releases/download/v0.1-weights/musiq_spaq_ckpt-358bb6af.pth
      revision: v0.1-weights
      file: musiq_spaq_ckpt-358bb6af.pth
    format: torch
    sha256: 358bb6af275e28ea56821d44fb55c6cb83645db11f394d3ad65b2d149965ab50
    size: 108610983
    licence: non-commercial
    precision: {cpu: float32, cuda: float32}

metrics:
  vbench_subject_consistency:
    implementation: frame_consistency/1
    units: cosine
    networks: {encoder: subject_encoder}
    weight_by: pair_count
    settings:
      preprocessing:
        side: 224
        resize: bilinear
        centre_crop: null
        mean: [0.485, 0.456, 0.406]
        std: [0.229, 0.224, 0.225]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
  vbench_background_consistency:
    implementation: frame_consistency/1
    units: cosine
    networks: {encoder: background_encoder}
    weight_by: pair_count
    settings:
      preprocessing:
        side: 224
        resize: bicubic
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.002}
  vbench_temporal_flickering:
    implementation: flickering/1
    units: 1 - mean absolute difference / 255
    networks: {}
    settings: {}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.000001, across_device_classes: 0.000001}
  vbench_motion_smoothness:
    implementation: smoothness/1
    units: 1 - mean absolute error / 255
    networks: {interpolator: interpolator}
    settings:
      pad_multiple: 16
      min_side: 113
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
  vbench_dynamic_degree:
    implementation: dynamic_degree/1
    units: 1 if dynamic, else 0
    networks: {flow: flow}
    settings:
      sample_fps: 8
      top_fraction: 0.05
      threshold_pixels: 6
      threshold_side: 256
      required_pairs: 4
      required_of_frames: 16
      min_required: 0
      min_side: 121
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0, across_device_classes: 0}
  vbench_aesthetic_quality:
    implementation: aesthetic/1
    units: predicted rating / 10
    networks: {encoder: aesthetic_encoder, head: aesthetic_head}
    settings:
      preprocessing:
        side: 224
        resize: bicubic
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
      frame_scale: {type: linear, divisor: 10, clip: false}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.002}
  vbench_imaging_quality:
    implementation: imaging/1
    units: MUSIQ / 100
    networks: {quality: quality}
    settings:
      max_side: 512
      min_side: 32
      frame_scale: {type: linear, divisor: 100, clip: false}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}

totals:
  vbench_quality_score:
    vbench_subject_consistency: {low: 0.1462, high: 1, weight: 1}
    vbench_background_consistency: {low: 0.2615, high: 1, weight: 1}
    vbench_temporal_flickering: {low: 0.6293, high: 1, weight: 1}
    vbench_motion_smoothness: {low: 0.706, high: 0.9975, weight: 1}
    vbench_dynamic_degree: {low: 0, high: 1, weight: 0.5}
    vbench_aesthetic_quality: {low: 0, high: 1, weight: 1}
    vbench_imaging_quality: {low: 0, high: 1, weight: 1}
