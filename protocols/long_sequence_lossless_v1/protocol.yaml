format: 1
name: long_sequence_lossless_v1
title: The long-sequence metrics without lossy re-encoding

weights:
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
    precision: {cpu: float32, cuda: float32}
  aesthetic_head:
    network: aesthetic_head
    architecture: {widths: [768, 1024, 128, 64, 16, 1]}
    source:
      url: https://raw.githubusercontent.com/christophschuhmann/improved-aesthetic-predictor/6934dd81792f086e613a121dbce43082cb8be85e/sac%2Blogos%2Bava1-l14-linearMSE.pth
      revision: 6934dd81792f086e613a121dbce43082cb8be85e
      file: sac+logos+ava1-l14-linearMSE.pth
    format: torch
    sha256: 21dd590f3ccdc646f0d53120778b296013b096a035a2718c9cb0d511bff0f1e0
    size: 3714759
    licence: Apache-2.0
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
  long_sequence_motion_smoothness:
    implementation: smoothness/1
    units: 1 - mean absolute error / 255
    networks: {interpolator: interpolator}
    clips: {seconds: 2.0, codec: null}
    worldatlas_suites: [video_dynamic, memory_loop]
    settings:
      pad_multiple: 16
      min_side: 113
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
  long_sequence_dynamic_degree:
    implementation: dynamic_degree/1
    units: share of dynamic clips
    networks: {flow: flow}
    clips: {seconds: 2.0, codec: null}
    worldatlas_suites: [video_dynamic, memory_loop]
    settings:
      sample_fps: 8
      top_fraction: 0.05
      threshold_pixels: 6
      threshold_side: 256
      required_pairs: 4
      required_of_frames: 16
      min_required: 1
      min_side: 121
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0, across_device_classes: 0}
  long_sequence_aesthetic_quality:
    implementation: aesthetic/1
    units: predicted rating / 10
    networks: {encoder: aesthetic_encoder, head: aesthetic_head}
    clips: {seconds: 2.0, codec: null}
    worldatlas_suites: [video_dynamic, memory_loop]
    settings:
      preprocessing:
        side: 224
        resize: bicubic_antialiased
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
      frame_scale: {type: linear, divisor: 10, clip: true}
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.0002, across_device_classes: 0.0002}
  long_sequence_imaging_quality:
    implementation: imaging/1
    units: MUSIQ / 100
    networks: {quality: quality}
    clips: {seconds: 2.0, codec: null}
    worldatlas_suites: [video_dynamic, memory_loop]
    settings:
      max_side: 512
      min_side: 32
      frame_scale: {type: linear, divisor: 100, clip: true}
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
