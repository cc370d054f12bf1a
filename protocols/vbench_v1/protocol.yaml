format: 2
name: vbench_v1
title: VBench's 16 dimensions, on its standard suite

cases: prompts
suite:
  title: VBench's standard suite
  reader: vbench/1
  settings: {samples: 5, static_filter: [temporal_flickering]}
video_seconds: {below: 5, advice: "VBench's board scores longer videos with vbench_long_v1, whose numbers differ."}
videos_named_by_prompt: true

weights:
  prompts:
    source:
      url: https://raw.githubusercontent.com/Vchitect/VBench/45e79ec14e69a2187202c675d2dbce1a71843d53/vbench/VBench_full_info.json
      revision: 45e79ec14e69a2187202c675d2dbce1a71843d53
      file: VBench_full_info.json
    format: data
    sha256: 5dd2de80ee43cda750b2b72ea7023657c0b90d3702041c7e4608c65dbe50dccd
    size: 228118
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
  object_detector:
    network: grit
    architecture:
      mean: [123.675, 116.28, 103.53]
      std: [58.395, 57.12, 57.375]
      channels: 256
      eps: 1.0e-5
      middle_level_side: 224
      backbone:
        patch: 16
        width: 768
        depth: 12
        heads: 12
        eps: 1.0e-6
        window: 14
        global_blocks: [2, 5, 8, 11]
        position_grid: 14
        global_grid: 64
      proposals:
        {tower_depth: 4, groups: 32, min_heat: 0.0001, per_level: 1000, min_side: 0.01, overlap: 0.9, count: 256}
      cascade:
        width: 1024
        pooled: 7
        divisors: [[10, 10, 5, 5], [20, 20, 10, 10], [30, 30, 15, 15]]
        max_growth: 62.5
        threshold: 0.5
        overlap: 0.5
        count: 256
      text:
        layers: 6
        width: 768
        heads: 12
        eps: 1.0e-12
        embedding_eps: 1.0e-8
        pooled: 14
        vocabulary: 30522
        positions: 1024
        start_tokens: {class: 101, caption: 104}
        end_token: 102
        max_tokens: 40
        repeat_logit: -10000
    parts: {vocabulary: bert_vocabulary}
    source:
      hub: OpenGVLab/VBench_Used_Models
      revision: 83290ee59b4e2c0a4d198857edbc79dd186b8d44
      file: grit_b_densecap_objectdet.pth
    format: torch
    # The digest and size are from other projects' public records, and have not been checked against the file.
    sha256: 53b6e9b3fd948eac55b574c9b6f94ad0743dff46ba449df7ac2d33009ee92ef1
    size: 417381733
    licence: MIT for the code; the weights' own is unconfirmed
    precision: {cpu: float32, cuda: float32}
  bert_vocabulary:
    source:
      hub: google-bert/bert-base-uncased
      revision: 86b5e0934494bd15c9632b12f734a8a67f723594
      file: vocab.txt
    format: data
    sha256: 07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3
    size: 231508
    licence: Apache-2.0
  captioner:
    network: tag2text
    architecture:
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
      swin:
        img_size: 384
        patch_size: 4
        window_size: 12
        embed_dim: 128
        depths: [2, 2, 18, 2]
        num_heads: [4, 8, 16, 32]
      text: {layers: 12, width: 768, heads: 12, eps: 0.000000000001, positions: 512, pieces: 30522}
      tagging:
        tags: 3429
        layers: 2
        heads: 4
        threshold: 0.7
        dropped: [127, 3265, 3338, 3351, 3355, 3359]
        separator: " | "
        tokens: 40
      prompt: "a picture of "
      search: {beams: 3, min_length: 10, max_length: 30}
    parts: {vocabulary: bert_vocabulary, tags: captioner_tags}
    source:
      url: https://huggingface.co/spaces/xinyu1205/recognize-anything/resolve/7c76cec1377de0d46df8091a032c4b667aea4459/tag2text_swin_14m.pth
      revision: 7c76cec1377de0d46df8091a032c4b667aea4459
      file: tag2text_swin_14m.pth
    mirrors:  # This is the address that VBench uses. The revision above has only one public record.
      - url: https://huggingface.co/spaces/xinyu1205/recognize-anything/resolve/main/tag2text_swin_14m.pth
        file: tag2text_swin_14m.pth
    format: torch
    sha256: 4ce96f0ce98f940a6680d567f66a38ccc9ca8c4e638e5f5c5c2e881a0e3502ac
    size: 4478705095
    licence: Apache-2.0 (unconfirmed)
    precision: {cpu: float32, cuda: float32}
  captioner_tags:
    source:
      url: https://raw.githubusercontent.com/Vchitect/VBench/45e79ec14e69a2187202c675d2dbce1a71843d53/vbench/third_party/tag2Text/tag_class.py
      revision: 45e79ec14e69a2187202c675d2dbce1a71843d53
      file: tag_class.py
    format: data
    sha256: 8e33d5653fc4f5f1792bad82e64dcbf4a004dacf633b8e8d6a811ae07b7a73bf
    size: 39420
    licence: Apache-2.0
  action_classifier:
    network: umt
    architecture:
      config:
        image_size: 224
        num_frames: 16
        patch_size: 16
        tubelet_size: 1
        hidden_size: 1024
        intermediate_size: 4096
        num_hidden_layers: 24
        num_attention_heads: 16
        layer_norm_eps: 0.000001
        num_labels: 400
      position_steps: 8
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    parts: {classes: action_classes}
    source:
      hub: OpenGVLab/VBench_Used_Models
      revision: 83290ee59b4e2c0a4d198857edbc79dd186b8d44
      file: l16_ptk710_ftk710_ftk400_f16_res224.pth
    format: torch
    sha256: bfee78a03bf806fbc0c216309e8f92792011b7db6556fa860e9d869c1e69fecd
    size: 607024201
    licence: MIT (unconfirmed)
    precision: {cpu: float32, cuda: float32}
  action_classes:
    source:
      url: https://raw.githubusercontent.com/Vchitect/VBench/45e79ec14e69a2187202c675d2dbce1a71843d53/vbench/third_party/umt/kinetics_400_categories.txt
      revision: 45e79ec14e69a2187202c675d2dbce1a71843d53
      file: kinetics_400_categories.txt
    format: data
    sha256: 903552632974b59d4d1beda96f7bb2829602bfeca1b3fdd5eb4bec3c5a12c1df
    size: 7446
    licence: MIT
  style_text:
    network: clip_text
    architecture: {width: 512, depth: 12, heads: 8, context: 77, embedding: 512, repair_text: true}
    source:
      hub: timm/vit_base_patch32_clip_224.openai
      revision: a6f597a30f7b82c51704746581f9a4e41421e878
      file: open_clip_model.safetensors
    format: safetensors
    sha256: e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31
    size: 605143284
    licence: MIT
    precision: {cpu: float32, cuda: float16}
  # The digest, size and revision are from other projects' public records, and have not been checked against the file.
  video_text_encoder:
    network: viclip
    architecture:
      frames: 8
      video: {patch: 14, width: 1024, depth: 24, heads: 16, embedding: 768}
      text: {width: 768, depth: 12, heads: 12, context: 32, embedding: 768, repair_text: true}
    source:
      hub: OpenGVLab/VBench_Used_Models
      revision: 83290ee59b4e2c0a4d198857edbc79dd186b8d44
      file: ViClip-InternVid-10M-FLT.pth
    format: torch
    sha256: 7a4d6ad6eac6632db3693f4b97f9f8f6445b65b1e139a6fc6686150522238c56
    size: 1710545812
    licence: Apache-2.0 for the code; unconfirmed for the weights
    precision: {cpu: float32, cuda: float32}

metrics:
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
  vbench_temporal_flickering:
    title: Temporal flickering
    description: How little neighbouring frames differ, in the first five static samples of each prompt.
    implementation: static_flickering/1
    units: 1 - mean absolute difference / 255
    networks: {flow: flow}
    reads: [static_filter]
    quota: {count: 5, per: prompt, when: {static_filter: "true"}}
    applies_to:
      - {field: dimension, one_of: [temporal_flickering], or_absent: true, reason: "the prompt is for {value}"}
    settings:
      top_fraction: 0.02
      threshold_pixels: 3
      threshold_side: 256
      allowed_pairs: 2
      allowed_of_frames: 16
      end_to_end_factor: 2
      min_side: 121
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.000001, across_device_classes: 0.000001}
    curve: {values: differences, label: Difference from the previous frame, worst: highest, pairs: true}
    cautions: {borderline: "The static filter's verdict was so close that another machine may turn it."}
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
  vbench_object_class:
    title: Object class
    description: The share of 16 frames in which a detector names the prompt's object.
    implementation: object_class/1
    units: share of frames
    networks: {detector: object_detector}
    reads: [object]
    applies_to:
      - {field: dimension, one_of: [object_class], or_absent: true, reason: "the prompt is for {value}"}
      - {field: object}
    # `torch` does not antialias, as torchvision before 0.17 did not. `torch_antialiased` does.
    settings: {frames: 16, max_short_side: 768, shrunk_short_side: 720, resize: torch}
    scale: {type: linear, divisor: 1, clip: false}
    # On another kind of device, rounding may turn one frame whose box or word is at a threshold.
    tolerance: {same_device_class: 0.001, across_device_classes: 0.0625}
    curve: {values: frame_scores, frames: frame_numbers, label: Object found, worst: lowest}
  vbench_multiple_objects:
    title: Multiple objects
    description: The share of 16 frames in which a detector names both of the prompt's objects.
    implementation: multiple_objects/1
    units: share of frames
    networks: {detector: object_detector}
    reads: [objects]
    applies_to:
      - {field: dimension, one_of: [multiple_objects], or_absent: true, reason: "the prompt is for {value}"}
      - {field: objects}
    settings: {frames: 16, max_short_side: 768, shrunk_short_side: 720, resize: torch}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.0625}
    curve: {values: frame_scores, frames: frame_numbers, label: Both objects found, worst: lowest}
  vbench_human_action:
    title: Human action
    description: Whether a Kinetics-400 classifier is confident that the video shows the wanted action.
    implementation: human_action/1
    units: 1 if recognised, else 0
    networks: {classifier: action_classifier}
    reads: [action, prompt]
    # Without an `action`, the rule reads one from a prompt such as "A person is marching".
    applies_to:
      - {field: dimension, one_of: [human_action], or_absent: true, reason: "the prompt is for {value}"}
    settings: {frames: 16, short_side: 256, lead_in: "person is ", top: 5, threshold: 0.85, decimals: 4}
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0, across_device_classes: 0}
  vbench_color:
    title: Color
    description: Of the frames whose best box is the prompt's object, the share in which any box's caption has its colour.
    implementation: color/1
    units: share of frames
    networks: {detector: object_detector}
    reads: [color, object, prompt]
    applies_to:
      - {field: dimension, one_of: [color], or_absent: true, reason: "the prompt is for {value}"}
      - {field: color}
    settings:
      frames: 16
      max_short_side: 768
      shrunk_short_side: 720
      resize: opencv
      color_words: [white, red, pink, blue, silver, purple, orange, green, gray, grey, yellow, black]
      removed_from_prompt: ["a ", "an "]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.0625}
    curve: {values: frame_scores, frames: frame_numbers, label: Colour named, worst: lowest}
  vbench_spatial_relationship:
    title: Spatial relationship
    description: Whether two boxes of the prompt's objects lie apart along the axis that it names, in either order.
    implementation: spatial_relationship/1
    units: mean over frames, 0 to 1
    networks: {detector: object_detector}
    reads: [object_a, object_b, relationship]
    applies_to:
      - {field: dimension, one_of: [spatial_relationship], or_absent: true, reason: "the prompt is for {value}"}
      - {field: object_a}
      - {field: object_b}
      - {field: relationship}
    settings:
      frames: 16
      max_short_side: 768
      shrunk_short_side: 720
      resize: torch
      relationships:
        on the left of: horizontal
        on the right of: horizontal
        on the top of: vertical
        on the bottom of: vertical
      free_overlap: 0.1
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.0625}
    curve: {values: frame_scores, frames: frame_numbers, label: Placement, worst: lowest}
  vbench_scene:
    title: Scene
    description: How often the captions of six frames, from the first third of the video, name the wanted scene.
    implementation: scene/1
    units: share of 16 captions
    networks: {captioner: captioner}
    reads: [scene]
    applies_to:
      - {field: dimension, one_of: [scene], or_absent: true, reason: "the prompt is for {value}"}
      - {field: scene}
    settings: {frames: 16, places_per_frame: 3, side: 384}
    scale: {type: linear, divisor: 1, clip: false}
    # A near tie between tags or beams can change one frame's caption on another kind of device.
    tolerance: {same_device_class: 0, across_device_classes: 0.1875}
    curve: {values: frame_scores, frames: frame_numbers, label: The caption names the scene, worst: lowest}
  vbench_appearance_style:
    implementation: appearance_style/1
    title: Appearance style
    description: How near each frame is to the name of the style, in CLIP's space.
    units: cosine
    networks: {encoder: background_encoder, text: style_text}
    reads: [appearance_style]
    applies_to:
      - {field: dimension, one_of: [appearance_style], or_absent: true, reason: "the prompt is for {value}"}
      - {field: appearance_style}
    weight_by: frame_count
    curve: {values: frame_scores, frames: frame_numbers, label: Cosine with the style, worst: lowest}
    cautions: {unread_tokens: "CLIP reads 75 tokens of a style, and the rest of this one was left out."}
    settings:
      preprocessing:
        side: 224
        resize: pillow_bicubic
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.002}
  vbench_temporal_style:
    implementation: overall_consistency/1
    title: Temporal style
    description: How near eight frames together are to a prompt that names a camera motion or a pace, in ViCLIP's space.
    units: cosine
    networks: {encoder: video_text_encoder}
    reads: [prompt]
    applies_to:
      - {field: dimension, one_of: [temporal_style], or_absent: true, reason: "the prompt is for {value}"}
      - {field: prompt}
    cautions: {unread_tokens: "ViCLIP reads 30 tokens of a prompt, and the rest of this one was left out."}
    settings:
      frames: 8
      preprocessing:
        side: 224
        resize: bicubic
        whole_levels: true
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0005}
  vbench_overall_consistency:
    implementation: overall_consistency/1
    title: Overall consistency
    description: How near eight frames together are to the prompt, in ViCLIP's space.
    units: cosine
    networks: {encoder: video_text_encoder}
    reads: [prompt]
    applies_to:
      - {field: dimension, one_of: [overall_consistency], or_absent: true, reason: "the prompt is for {value}"}
      - {field: prompt}
    cautions: {unread_tokens: "ViCLIP reads 30 tokens of a prompt, and the rest of this one was left out."}
    settings:
      frames: 8
      preprocessing:
        side: 224
        resize: bicubic
        whole_levels: true
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
    scale: {type: linear, divisor: 1, clip: false}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0005}

totals:
  vbench_quality_score:
    vbench_subject_consistency: {low: 0.1462, high: 1, weight: 1}
    vbench_background_consistency: {low: 0.2615, high: 1, weight: 1}
    vbench_temporal_flickering: {low: 0.6293, high: 1, weight: 1}
    vbench_motion_smoothness: {low: 0.706, high: 0.9975, weight: 1}
    vbench_dynamic_degree: {low: 0, high: 1, weight: 0.5}
    vbench_aesthetic_quality: {low: 0, high: 1, weight: 1}
    vbench_imaging_quality: {low: 0, high: 1, weight: 1}
  vbench_semantic_score:
    vbench_object_class: {low: 0, high: 1, weight: 1}
    vbench_multiple_objects: {low: 0, high: 1, weight: 1}
    vbench_human_action: {low: 0, high: 1, weight: 1}
    vbench_color: {low: 0, high: 1, weight: 1}
    vbench_spatial_relationship: {low: 0, high: 1, weight: 1}
    vbench_scene: {low: 0, high: 0.8222, weight: 1}
    vbench_appearance_style: {low: 0.0009, high: 0.2855, weight: 1}
    vbench_temporal_style: {low: 0, high: 0.364, weight: 1}
    vbench_overall_consistency: {low: 0, high: 0.364, weight: 1}
  vbench_total_score:
    vbench_quality_score: {low: 0, high: 1, weight: 4}
    vbench_semantic_score: {low: 0, high: 1, weight: 1}

total_labels:
  vbench_quality_score:
    title: Quality score
    description: The weighted mean of the seven quality dimensions, each scaled to VBench's range.
  vbench_semantic_score:
    title: Semantic score
    description: The mean of the nine semantic dimensions, each scaled to VBench's range.
  vbench_total_score:
    title: Total score
    description: Four parts of the quality score and one of the semantic score.
