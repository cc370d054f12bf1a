format: 1
name: vmbench_v1
title: VMBench's five perception metrics, corrected
cases: prompts

# A draft: `harness protocol freeze` fills in the missing digests on a machine that can fetch the files.
weights:
  prompts:
    source:
      url: https://raw.githubusercontent.com/AMAP-ML/VMBench/c278a73984b45983666e7979a85fe262a1e929c6/prompts/prompts.json
      revision: c278a73984b45983666e7979a85fe262a1e929c6
      file: prompts.json
    format: data
    sha256: 373ae5547abb6dd56c2d314c40b091510f7631891cf1465aa7774a35747a3b19
    size: 339345
    licence: Apache-2.0
  detector:
    network: grounding_dino
    architecture:
      short_side: 800
      max_side: 1333
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    parts: {config: detector_config, vocabulary: detector_vocabulary}
    source:
      hub: IDEA-Research/grounding-dino-base
      revision: 12bdfa3120f3e7ec7b434d90674b3396eccf88eb
      file: model.safetensors
    format: safetensors
    sha256: null
    size: null
    licence: Apache-2.0
    precision: {cpu: float32, cuda: float32}
  detector_config:
    source:
      hub: IDEA-Research/grounding-dino-base
      revision: 12bdfa3120f3e7ec7b434d90674b3396eccf88eb
      file: config.json
    format: data
    sha256: null
    size: null
    licence: Apache-2.0
  detector_vocabulary:
    source:
      hub: google-bert/bert-base-uncased
      revision: 86b5e0934494bd15c9632b12f734a8a67f723594
      file: vocab.txt
    format: data
    sha256: 07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3
    size: 231508
    licence: Apache-2.0
  segmenter:
    network: sam
    architecture:
      config:
        vision_config:
          hidden_size: 1280
          mlp_dim: 5120
          num_hidden_layers: 32
          num_attention_heads: 16
          global_attn_indexes: [7, 15, 23, 31]
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    source:
      hub: facebook/sam-vit-huge
      revision: 87aecf0df4ce6b30cd7de76e87673c49644bdf67
      file: model.safetensors
    format: safetensors
    sha256: edfb0462392541fca9af44ff039bfb32dbd0c939997f3abb77a26e23af7afd7c
    size: 2564432288
    licence: Apache-2.0
    precision: {cpu: float32, cuda: float32}
  tracker:
    network: sam2
    architecture:
      config: sam2.1_hiera_l
      image_size: 1024
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
      binarise_prompts: true
      stability: {delta: 0.05, threshold: 0.98}
    source:
      hub: facebook/sam2.1-hiera-large
      revision: 665f8e2ad61cf5f53d65644ff27c8ee525124610
      file: model.safetensors
    format: safetensors
    sha256: dc407dce21301fd94abb395c5099b4f2c455fdc8a8f261ac3d0ea6d4cd197230
    size: 897897416
    licence: Apache-2.0
    precision: {cpu: float32, cuda: bfloat16}
  point_tracker:
    network: cotracker
    architecture: {size: [512, 384], iterations: 6}
    source:
      hub: facebook/cotracker3
      revision: bf55ea50d4390e1820a267f131cd6587240fb2c5
      file: scaled_offline.pth
    format: torch
    sha256: 2670d4562ed69326dda775a26e54883925cd11b6fc9b24cb7aa9f8078bce7834
    size: 101890938
    licence: non-commercial
    precision: {cpu: float32, cuda: float32}
  event_tracker:
    network: cotracker
    architecture: {size: [512, 384], iterations: 6}
    source:
      hub: facebook/cotracker3
      revision: bf55ea50d4390e1820a267f131cd6587240fb2c5
      file: scaled_offline.pth
    format: torch
    sha256: 2670d4562ed69326dda775a26e54883925cd11b6fc9b24cb7aa9f8078bce7834
    size: 101890938
    licence: non-commercial
    precision: {cpu: float32, cuda: bfloat16}
  person_detector:
    network: rtmdet
    architecture:
      side: 640
      padding: 114
      mean: [103.53, 116.28, 123.675]
      std: [57.375, 57.12, 58.395]
    source:
      url: https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/onnx_sdk/rtmdet_m_8xb32-100e_coco-obj365-person-235e8209.zip
      archive_member: "*end2end.onnx"
      file: end2end.onnx
    format: onnx
    sha256: 4f4d7e07350b1753299111d1ae500fd64447a5b0e38e4bacbefab6573c742d30
    size: null
    licence: Apache-2.0
    precision: {cpu: float32, cuda: float32}
  pose:
    network: rtmpose
    architecture:
      size: [192, 256]
      box_scale: 1.25
      mirror_keypoints: [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
      mean: [123.675, 116.28, 103.53]
      std: [58.395, 57.12, 57.375]
    source:
      url: https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/onnx_sdk/rtmpose-m_simcc-body7_pt-body7_420e-256x192-e48f03d0_20230504.zip
      archive_member: "*end2end.onnx"
      file: end2end.onnx
    format: onnx
    sha256: 5c0a4bf67953e6d2ac43ce15e77dc9d5d354ae18430a47d2c5963a7bc5683e3c
    size: null
    licence: Apache-2.0
    precision: {cpu: float32, cuda: float32}
  classifier:
    network: videomae
    architecture:
      config:
        image_size: 224
        num_frames: 16
        patch_size: 14
        tubelet_size: 2
        hidden_size: 1408
        intermediate_size: 6144
        num_hidden_layers: 40
        num_attention_heads: 16
        layer_norm_eps: 0.000001
        num_labels: 5
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    source:
      hub: GD-ML/VMBench
      file: vit_g_vmbench.pt
    format: torch
    sha256: null
    size: null
    licence: Apache-2.0 (unconfirmed)
    precision: {cpu: float32, cuda: float16}
  rater:
    network: q_align
    architecture:
      padding: [122, 116, 104]
      mean: [0.48145466, 0.4578275, 0.40821073]
      std: [0.26862954, 0.26130258, 0.27577711]
      before: "USER: How would you rate the quality of this video?\n"
      after: "\nASSISTANT: The quality of the video is"
      levels: {excellent: 1, good: 0.75, fair: 0.5, poor: 0.25, bad: 0}
    parts: {second_shard: rater_second_shard, config: rater_config, tokenizer: rater_tokenizer}
    source:
      hub: q-future/one-align
      revision: dcc603b95aa0ebd82afa696d4a1e20d11fc80ddb
      file: pytorch_model-00001-of-00002.bin
    format: torch
    sha256: ca4cdc96237832a9eb3486274de0b10fa7235d5007ee6cff49320c7250970fe3
    size: null
    licence: non-commercial
    precision: {cpu: float32, cuda: float16}
  rater_second_shard:
    source:
      hub: q-future/one-align
      revision: dcc603b95aa0ebd82afa696d4a1e20d11fc80ddb
      file: pytorch_model-00002-of-00002.bin
    format: torch
    sha256: d445a50608f025a39ac75c6da13cb9d12a4cc923f6e1b9abc4b767408eac0729
    size: null
    licence: non-commercial
  rater_config:
    source:
      hub: q-future/one-align
      revision: dcc603b95aa0ebd82afa696d4a1e20d11fc80ddb
      file: config.json
    format: data
    sha256: null
    size: null
    licence: non-commercial
  rater_tokenizer:
    source:
      hub: q-future/one-align
      revision: dcc603b95aa0ebd82afa696d4a1e20d11fc80ddb
      file: tokenizer.model
    format: data
    sha256: null
    size: null
    licence: non-commercial

metrics:
  vmbench_commonsense_adherence:
    implementation: commonsense/1
    units: expected grade
    networks: {classifier: classifier}
    settings: {frame_step: 4, clip_frames: 16, clips: 10, side: 224, crops: 3, grades: [0, 0.25, 0.5, 0.75, 1]}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.005}
  vmbench_motion_smoothness:
    implementation: quality_jumps/1
    units: share of frames without a jump
    networks: {rater: rater}
    needs: vmbench_perceptible_amplitude
    settings:
      amplitude_bounds: [0.1, 0.3, 0.5]
      thresholds: [0.010, 0.015, 0.025, 0.030]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.05, across_device_classes: 0.1}
  vmbench_object_integrity:
    implementation: integrity/1
    units: share of parts without a jump
    networks: {person_detector: person_detector, pose: pose}
    settings:
      box_threshold: 0.3
      keypoint_threshold: 0.3
      segments:
        torso: [5, 11]
        left_upper_arm: [5, 7]
        right_upper_arm: [6, 8]
        left_forearm: [7, 9]
        right_forearm: [8, 10]
        left_thigh: [11, 13]
        right_thigh: [12, 14]
        left_calf: [13, 15]
        right_calf: [14, 16]
        shoulder_width: [5, 6]
        hip_width: [11, 12]
        neck: [0, 5]
      min_length: 0.000001
      max_length_change: 0.45
      segment_frames_divisor: 2
      joints:
        left_elbow: [5, 7, 9]
        right_elbow: [6, 8, 10]
        left_shoulder: [7, 5, 11]
        right_shoulder: [8, 6, 12]
        left_hip: [5, 11, 13]
        right_hip: [6, 12, 14]
        left_knee: [11, 13, 15]
        right_knee: [12, 14, 16]
      max_angle_change: 30
      joint_frames_divisor: 3
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0, across_device_classes: 0}
  vmbench_perceptible_amplitude:
    implementation: amplitude/1
    units: frame diagonals
    networks: {detector: detector, segmenter: segmenter, point_tracker: point_tracker}
    settings:
      box_threshold: 0.25
      box_scaling: frame
      background_outside: union
      tracking: {grid: 30, helper_grid: 6, margin: 8, visible_above: 0.9, max_frames: 600}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.002}
  vmbench_temporal_coherence:
    implementation: coherence/1
    units: 1 - unexcused events / twice the objects
    networks: {detector: detector, tracker: tracker, point_tracker: event_tracker}
    settings:
      keyframe_step_offset: -1
      jpeg_quality: 95
      box_threshold: 0.25
      same_object_iou: 0.75
      query_frame: keyframe
      tracking: {grid: 50, helper_grid: 6, margin: 8, visible_above: 0.9, max_frames: 600}
      disappearance:
        edge_hidden: 0.8
        edge_outside: 0.5
        small_inside: 0.8
        small_size: 0.07
        size_quantiles: [0.1, 0.9]
        gone_hidden: 1.0
      appearance:
        edge_hidden: 0.85
        edge_outside: 0.5
        small_inside: 0.8
        small_size: 0.03
        size_quantiles: [0.1, 0.9]
        gone_hidden: 0.8
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0, across_device_classes: 0}

totals:
  vmbench_total:
    vmbench_commonsense_adherence: {low: 0, high: 1, weight: 1}
    vmbench_motion_smoothness: {low: 0, high: 1, weight: 1}
    vmbench_object_integrity: {low: 0, high: 1, weight: 1}
    vmbench_perceptible_amplitude: {low: 0, high: 1, weight: 1}
    vmbench_temporal_coherence: {low: 0, high: 1, weight: 1}
