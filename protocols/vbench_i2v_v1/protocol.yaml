format: 2
name: vbench_i2v_v1
title: VBench-I2V, for videos that were generated from an image

cases: prompts
suite:
  title: VBench's image-to-video suite
  reader: vbench/1
  settings: {samples: 5}
videos_named_by_prompt: true

weights:
  prompts:
    source:
      url: https://raw.githubusercontent.com/Vchitect/VBench/45e79ec14e69a2187202c675d2dbce1a71843d53/vbench2_beta_i2v/vbench2_i2v_full_info.json
      revision: 45e79ec14e69a2187202c675d2dbce1a71843d53
      file: vbench2_i2v_full_info.json
    format: data
    sha256: 8cf4d34dc11779a336c216a1a71d482927cfa24a1bf736ab5c92425609f129f8
    size: 364832
    licence: Apache-2.0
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
  # On CUDA, VBench keeps torch's defaults, under which convolutions use TF32. AMT and RAFT consist of them.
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
    precision: {cpu: float32, cuda: tf32_convolutions}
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
    precision: {cpu: float32, cuda: tf32_convolutions}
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
  # The archive has no digest on record. Its size is from another project's public download script.
  dreamsim:
    network: dreamsim
    architecture:
      patch: 16
      grid: 14
      width: 768
      depth: 12
      heads: 12
      embedding: 512
      dino_mean: [0.485, 0.456, 0.406]
      dino_std: [0.229, 0.224, 0.225]
      clip_mean: [0.48145466, 0.4578275, 0.40821073]
      clip_std: [0.26862954, 0.26130258, 0.27577711]
    parts: {dino: subject_encoder}
    source:
      url: https://github.com/ssundaram21/dreamsim/releases/download/v0.2.0-checkpoints/dreamsim_ensemble_checkpoint.zip
      revision: v0.2.0-checkpoints
      file: dreamsim_ensemble_checkpoint.zip
    format: data
    sha256: null
    size: 1261181618
    licence: MIT for the code; unconfirmed for the weights
    precision: {cpu: float32, cuda: float32}
  # The digest and revision are from other projects' public records, and have not been checked against the file.
  camera_tracker:
    network: cotracker2
    architecture: {size: [512, 384], window: 8, depth: 6, iterations: 6}
    source:
      hub: facebook/cotracker
      revision: 60495999ebd33af25fc51d89f83d1d6de3bc18a5
      file: cotracker2.pth
    format: torch
    sha256: 362f5274376d610dc987b6daf2c2fefe63e06e1835f4ec1a10d0a15c5a4eef4f
    size: null
    licence: non-commercial
    precision: {cpu: float32, cuda: tf32_convolutions}

metrics:
  vbench_i2v_subject:
    title: I2V subject
    description: How near the best frame is to the input image, and each frame to the next, in DINO's space.
    implementation: i2v_subject_and_background/1
    units: cosine
    networks: {encoder: subject_encoder}
    reads: [source_image]
    applies_to:
      - {field: dimension, one_of: [i2v_subject], or_absent: true, reason: "the prompt is for {value}"}
      - {field: source_image}
    rewards_stillness: true
    curve: {values: step_cosines, frames: step_frames, label: Cosine of neighbours, worst: lowest, pairs: true}
    settings:
      shares: {closest_to_image: 0.4, mean_step: 0.3, worst_step: 0.3}
      preprocessing:
        side: 256
        resize: bicubic
        centre_crop: round
        crop_side: 224
        mean: [0.485, 0.456, 0.406]
        std: [0.229, 0.224, 0.225]
      image_preprocessing:
        side: 256
        resize: pillow_bicubic
        centre_crop: round
        crop_side: 224
        mean: [0.485, 0.456, 0.406]
        std: [0.229, 0.224, 0.225]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
  vbench_i2v_background:
    title: I2V background
    description: How near the best frame is to the input image, and each frame to the next, in DreamSim's space.
    implementation: i2v_subject_and_background/1
    units: cosine
    networks: {encoder: dreamsim}
    reads: [source_image]
    applies_to:
      - {field: dimension, one_of: [i2v_background], or_absent: true, reason: "the prompt is for {value}"}
      - {field: source_image}
    rewards_stillness: true
    curve: {values: step_cosines, frames: step_frames, label: Cosine of neighbours, worst: lowest, pairs: true}
    settings:
      shares: {closest_to_image: 0.4, mean_step: 0.3, worst_step: 0.3}
      preprocessing:
        side: 224
        square: true
        resize: bicubic
        centre_crop: null
        mean: [0, 0, 0]  # Each of DreamSim's towers has its own.
        std: [1, 1, 1]
      image_preprocessing:
        side: 224
        square: true
        resize: pillow_bicubic
        centre_crop: null
        mean: [0, 0, 0]
        std: [1, 1, 1]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
  vbench_camera_motion:
    title: Camera motion
    description: Whether four tracked points at the frame's edges move as the wanted camera move would move them.
    implementation: camera_motion/1
    units: 1 if the move is found, else 0
    networks: {tracker: camera_tracker}
    reads: [camera_motion]
    applies_to:
      - {field: dimension, one_of: [camera_motion], or_absent: true, reason: "the prompt is for {value}"}
      - {field: camera_motion}
    settings: {grid: 10, margin: 8, threshold: 0.005, min_frames: 5}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0, across_device_classes: 0}
  vbench_subject_consistency:
    title: Subject consistency
    description: How alike each frame is to the previous one and the first, in DINO's space.
    implementation: frame_consistency/1
    units: cosine
    networks: {encoder: subject_encoder}
    weight_by: pair_count
    applies_to:
      - {field: dimension, one_of: [subject_consistency], or_absent: true, reason: "the prompt is for {value}"}
    settings:
      preprocessing:
        side: 224
        resize: bilinear
        centre_crop: null
        mean: [0.485, 0.456, 0.406]
        std: [0.229, 0.224, 0.225]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
    curve: {values: frame_values, label: Likeness to the previous and first frames, worst: lowest, first: 1}
    rewards_stillness: true
  vbench_background_consistency:
    title: Background consistency
    description: How alike each frame is to the previous one and the first, in CLIP's space.
    implementation: frame_consistency/1
    units: cosine
    networks: {encoder: background_encoder}
    weight_by: pair_count
    applies_to:
      - {field: dimension, one_of: [background_consistency], or_absent: true, reason: "the prompt is for {value}"}
    settings:
      preprocessing:
        side: 224
        resize: bicubic
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.002}
    curve: {values: frame_values, label: Likeness to the previous and first frames, worst: lowest, first: 1}
    rewards_stillness: true
  vbench_motion_smoothness:
    title: Motion smoothness
    description: How well every other frame is predicted from its two neighbours.
    implementation: smoothness/1
    units: 1 - mean absolute error / 255
    networks: {interpolator: interpolator}
    applies_to:
      - {field: dimension, one_of: [motion_smoothness], or_absent: true, reason: "the prompt is for {value}"}
    settings:
      pad_multiple: 16
      min_side: 113
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0005}
    curve: {values: differences, label: Error of the prediction, worst: highest, first: 1, step: 2}
    rewards_stillness: true
  vbench_dynamic_degree:
    title: Dynamic degree
    description: The share of videos that show large motion.
    implementation: dynamic_degree/1
    units: 1 if dynamic, else 0
    networks: {flow: flow}
    applies_to:
      - {field: dimension, one_of: [dynamic_degree], or_absent: true, reason: "the prompt is for {value}"}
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
    curve: {values: flow_values, label: Fastest flow in pixels, worst: lowest, pairs: true, step: frame_step}
  vbench_aesthetic_quality:
    title: Aesthetic quality
    description: How highly a predictor trained on people's ratings scores the frames' looks.
    implementation: aesthetic/1
    units: predicted rating / 10
    networks: {encoder: aesthetic_encoder, head: aesthetic_head}
    applies_to:
      - {field: dimension, one_of: [aesthetic_quality], or_absent: true, reason: "the prompt is for {value}"}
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
    curve: {values: frame_values, label: Predicted rating, worst: lowest}
  vbench_imaging_quality:
    title: Imaging quality
    description: How free the frames are of blur, noise and bad exposure, as MUSIQ rates them.
    implementation: imaging/1
    units: MUSIQ / 100
    networks: {quality: quality}
    applies_to:
      - {field: dimension, one_of: [imaging_quality], or_absent: true, reason: "the prompt is for {value}"}
    settings:
      max_side: 512
      min_side: 32
      frame_scale: {type: linear, divisor: 100, clip: false}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
    curve: {values: frame_values, label: MUSIQ, worst: lowest}

totals:
  vbench_i2v_score:
    vbench_i2v_subject: {low: 0.1462, high: 1, weight: 1}
    vbench_i2v_background: {low: 0.2615, high: 1, weight: 1}
    vbench_camera_motion: {low: 0, high: 1, weight: 0.1}
  vbench_quality_score:
    vbench_subject_consistency: {low: 0.1462, high: 1, weight: 1}
    vbench_background_consistency: {low: 0.2615, high: 1, weight: 1}
    vbench_motion_smoothness: {low: 0.706, high: 0.9975, weight: 1}
    vbench_dynamic_degree: {low: 0, high: 1, weight: 0.5}
    vbench_aesthetic_quality: {low: 0, high: 1, weight: 1}
    vbench_imaging_quality: {low: 0, high: 1, weight: 1}
  vbench_total_score:
    vbench_i2v_score: {low: 0, high: 1, weight: 1}
    vbench_quality_score: {low: 0, high: 1, weight: 1}

total_labels:
  vbench_i2v_score:
    title: I2V score
    description: The weighted mean of the three image-to-video dimensions, each scaled to VBench's range.
  vbench_quality_score:
    title: Quality score
    description: The weighted mean of six quality dimensions, each scaled to VBench's range.
  vbench_total_score:
    title: Total score
    description: The mean of the I2V score and the quality score.
