format: 2
name: worldatlas_board_v1
title: A row of WorldAtlas's leaderboard
separate_by: suite

includes:
  - {name: aligned_mask_contrast_v2, digest: 276f8d96334068b665a50f6af4ac8f422f662dd92004b6cc60fd35ba0c820f97}
  - {name: clip_background_v1, digest: b1311398a3a29079f90ec52e45e0a179b1992bee84dee5e1e224e9b958030130}
  - {name: long_sequence_v1, digest: 0a0792892021ba86e0b1f9bb52f2512af6692cf54cd044be8c6d923ffae2ba2b}

# The included protocols know of suites only in WorldAtlas's own manifest. A dynamic case without masks fails, as in
# WorldAtlas, and a case with no suite gets motion accuracy only if it has masks.
included_apply_to:
  motion_accuracy:
    - {field: suite, one_of: [image_dynamic, video_dynamic], or_absent: true}
    - {field: mask_dir, when_absent: suite}
  background_consistency:
    - {field: suite, one_of: [image_static, video_static, video_dynamic], or_absent: true}
  long_sequence_motion_smoothness:
    - {field: suite, one_of: [video_dynamic, memory_loop], or_absent: true}
  long_sequence_dynamic_degree:
    - {field: suite, one_of: [video_dynamic, memory_loop], or_absent: true}
  long_sequence_aesthetic_quality:
    - {field: suite, one_of: [video_dynamic, memory_loop], or_absent: true}
  long_sequence_imaging_quality:
    - {field: suite, one_of: [video_dynamic, memory_loop], or_absent: true}

weights:
  alignment_encoder:
    network: clip
    architecture: {model: ViT-B-16-quickgelu}
    source:
      hub: timm/vit_base_patch16_clip_224.openai
      revision: 977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d
      file: open_clip_model.safetensors
    format: safetensors
    sha256: 4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f
    size: 598516980
    licence: MIT
    precision: {cpu: float32, cuda: float32}
  # WorldAtlas tokenises with transformers, which leaves curly quotes and HTML entities as they are written.
  alignment_text:
    network: clip_text
    architecture: {width: 512, depth: 12, heads: 8, context: 77, embedding: 512, repair_text: false}
    source:
      hub: timm/vit_base_patch16_clip_224.openai
      revision: 977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d
      file: open_clip_model.safetensors
    format: safetensors
    sha256: 4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f
    size: 598516980
    licence: MIT
    precision: {cpu: float32, cuda: float32}
  # The digest and size are those that several public projects record for this address. They start as its name does.
  style:
    network: vgg
    architecture:
      stages: [[64, 64], [128, 128], [256, 256, 256, 256], [512, 512, 512, 512], [512, 512, 512, 512]]
      style_layers: 5
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    source:
      url: https://download.pytorch.org/models/vgg19-dcbb9e9d.pth
      file: vgg19-dcbb9e9d.pth
    format: torch
    sha256: dcbb9e9dad569fff7a846263a77324fc34978fea2bfb039c012d710e1776ae44
    size: 574673361
    licence: BSD-3-Clause for the code; trained on ImageNet
    precision: {cpu: float32, cuda: tf32_convolutions}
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
  # This is timm's copy of OpenAI's RN50. OpenAI's own file is TorchScript, which cannot be loaded without running it.
  clip_iqa:
    network: clip_iqa
    architecture:
      layers: [3, 4, 6, 3]
      width: 64
      heads: 32
      text: {width: 512, depth: 12, heads: 8, context: 77, embedding: 1024, repair_text: true}
      good: Good photo..
      bad: Bad photo..
      learned_tokens: 16
      mean: [0.48145466, 0.4578275, 0.40821073]
      std: [0.26862954, 0.26130258, 0.27577711]
    parts: {prompts: clip_iqa_prompts}
    source:
      hub: timm/resnet50_clip.openai
      revision: ec3d92cf63a5f9d591f0d611b736895966c73076
      file: open_clip_model.safetensors
    format: safetensors
    sha256: da0baa37fb2211eee5729ab69ed587eb10d48f5b7076ceeed01552fc3d4cb4ee
    size: 408291932
    licence: MIT
    precision: {cpu: float32, cuda: float32}
  # The digest is from another project's public record, and has not been checked against the file. It starts with the
  # eight digits in the file's name. The file holds one bare tensor, which the network reads without running any code.
  clip_iqa_prompts:
    source:
      url: https://github.com/chaofengc/IQA-PyTorch/releases/download/v0.1-weights/CLIP-IQA+_learned_prompts-603f3273.pth
      revision: v0.1-weights
      file: CLIP-IQA+_learned_prompts-603f3273.pth
    mirrors:
      - {hub: chaofengc/IQA-PyTorch-Weights, file: CLIP-IQA+_learned_prompts-603f3273.pth}
    format: data
    sha256: 603f3273b6e8a75b309297c85781170c067c6b474f66818c2f253a46a6534447
    size: null
    licence: non-commercial
  # This is piq's file, which pyiqa credits as the source of its own. Two public projects record the digest, and
  # one of them that pyiqa's copy has the same bytes.
  distortion:
    network: brisque
    architecture:
      luma: [0.299, 0.587, 0.114]
      window: 7
      sigma: 1.1666666666666667
      shapes: [0.2, 10, 0.001]
      support_vectors: 774
      gamma: 0.05
      offset: 153.591
      ranges: [
        [0.338, 10], [0.017204, 0.806612],
        [0.236, 1.642], [-0.123884, 0.20293], [0.000155, 0.712298], [0.001122, 0.470257],
        [0.244, 1.641], [-0.123586, 0.179083], [0.000152, 0.710456], [0.000975, 0.470984],
        [0.249, 1.555], [-0.135687, 0.100858], [0.000174, 0.684173], [0.000913, 0.534174],
        [0.258, 1.561], [-0.143408, 0.100486], [0.000179, 0.685696], [0.000888, 0.536508],
        [0.471, 3.264], [0.012809, 0.703171],
        [0.218, 1.046], [-0.094876, 0.187459], [0.000015, 0.442057], [0.001272, 0.40803],
        [0.222, 1.042], [-0.115772, 0.162604], [0.000016, 0.444362], [0.001374, 0.40243],
        [0.227, 0.996], [-0.117188, 0.098323], [0.00003, 0.531903], [0.001122, 0.369589],
        [0.228, 0.99], [-0.12243, 0.098658], [0.000028, 0.530092], [0.001118, 0.370399]]
    source:
      url: https://github.com/photosynthesis-team/piq/releases/download/v0.4.0/brisque_svm_weights.pt
      revision: v0.4.0
      file: brisque_svm_weights.pt
    mirrors:
      - {hub: chaofengc/IQA-PyTorch-Weights, file: brisque_svm_weights.pth}
    format: data
    sha256: e5b048ef5325bae6c57965cf077fadfa5834fcefb02e13611b4ea2d36cf3c52c
    size: 114997
    licence: Apache-2.0 in piq; the model is the LIVE laboratory's, under its notice
    precision: {cpu: float32, cuda: float32}
  # The digest and size are those of the Git LFS pointer in the authors' repository.
  shot_detector:
    network: transnet
    architecture: {size: [48, 27], filters: [16, 32, 64], reach: 50, similarity_width: 128, hidden: 1024}
    source:
      url: https://github.com/soCzech/TransNetV2/raw/85cef72af9a916bdfd7cc94a670c9cdfbf12d1ed/inference/transnetv2-weights/variables/variables.data-00000-of-00001
      revision: 85cef72af9a916bdfd7cc94a670c9cdfbf12d1ed
      file: variables.data-00000-of-00001
    format: data
    sha256: b8c9dc3eb807583e6215cabee9ca61737b3eb1bceff68418b43bf71459669367
    size: 30516656
    licence: MIT
    precision: {cpu: float32, cuda: tf32_convolutions}
  flow:
    network: sea_raft
    architecture:
      iterations: 4
      dim: 128
      radius: 4
      levels: 4
      blocks: 2
      initial_dim: 64
      block_dims: [64, 128, 256]
      block_counts: [3, 4, 6]
    source:
      hub: MemorySlices/Tartan-C-T-TSKH-spring540x960-M
      revision: eb97ef34ba5d856c3fa2cdcd073150c057ac8b69
      file: model.safetensors
    format: safetensors
    sha256: cb8cfbf14c5e0f6734b64add383708b7ff68cc6089a0007c67165d4761346102
    size: 78778760
    licence: BSD-3-Clause
    precision: {cpu: float32, cuda: float16}
  # Three public projects record this digest, between them for both of the authors' addresses, and one the size.
  midpoint:
    network: vfimamba
    architecture: {width: 32, depths: [2, 2, 2, 3, 3]}
    source:
      hub: MCG-NJU/VFIMamba_ckpts
      revision: 7c383874883191d240bcc9435590eecc573f1055
      file: ckpt/VFIMamba.pkl
    mirrors:
      - {hub: MCG-NJU/VFIMamba, file: model.pkl}
    format: torch
    sha256: c1dac5b08f4c41e95452f7a41b35347409fc58b0e25b3ba8de899144ff28a350
    size: 264414373
    licence: Apache-2.0
    precision: {cpu: float32, cuda: tf32_convolutions}
  # The digest and size are those that several public projects record for this address. They start as its name does.
  lpips:
    network: lpips
    architecture:
      widths: [64, 192, 384, 256, 256]
      shift: [-0.030, -0.088, -0.188]
      scale: [0.458, 0.448, 0.450]
      epsilon: 1.0e-8
    parts: {heads: lpips_heads}
    source:
      url: https://download.pytorch.org/models/alexnet-owt-7be5be79.pth
      file: alexnet-owt-7be5be79.pth
    format: torch
    sha256: 7be5be791159472b1fbf3c69796f7cb30dca7ad8466c2df70058c37116cdee02
    size: 244408911
    licence: BSD-3-Clause for the code; trained on ImageNet
    precision: {cpu: float32, cuda: tf32_convolutions}
  # The digest is that of the copy in torchmetrics 1.9.0. Public projects record it for both of these sources.
  lpips_heads:
    source:
      url: https://github.com/richzhang/PerceptualSimilarity/raw/master/lpips/weights/v0.1/alex.pth
      file: alex.pth
    mirrors:
      - {hub: chaofengc/IQA-PyTorch-Weights, file: LPIPS_v0.1_alex-df73285e.pth}
    format: torch
    sha256: df73285e35b22355a2df87cdb6b70b343713b667eddbda73e1977e0c860835c0
    size: 6009
    licence: BSD-2-Clause

metrics:
  prompt_alignment:
    implementation: prompt_alignment/1
    title: Prompt alignment
    description: How near four frames are to the prompt, in CLIP's space.
    units: cosine
    networks: {encoder: alignment_encoder, text: alignment_text}
    reads: [prompt, sample_id, reference_video, evaluation_start_ratio]
    curve: {values: frame_scores, frames: frame_indices, label: Cosine with the prompt, worst: lowest}
    cautions: {unread_tokens: "CLIP reads 75 tokens of a prompt, and the rest of this one was left out."}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
      - {field: prompt}
    settings:
      frames: 12
      anchors: 4
      anchor_seed: 17
      window_margin: 0.5
      preprocessing:
        side: 224
        resize: pillow_bicubic
        centre_crop: floor
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.0002, across_device_classes: 0.0002}
  style_consistency:
    implementation: style_consistency/1
    title: Style consistency
    description: How near the textures and colours of three later frames stay to an early one's, by VGG19.
    units: summed mean squared difference of Gram matrices
    networks: {style: style}
    reads: [sample_id, reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: frame_distances, frames: frame_indices, label: Distance from the first anchor, worst: highest}
    cautions: {capped: "The distance is beyond the end of the scale, so the raw value is that end."}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
    settings: {frames: 12, window_margin: 0.5, anchors: 4, anchor_seed: 17, shorter_side: 512, max_distance: 0.007}
    scale: {type: ramp, zero_at: 0.007, one_at: 0}
    report_scale: {type: reciprocal, best: 0, half_point: 0.0004}
    tolerance: {same_device_class: 0.000002, across_device_classes: 0.00002}
  image_quality:
    implementation: image_quality/1
    title: Image quality
    description: How free twelve frames are of blur, noise and bad exposure, as MUSIQ rates them.
    units: MUSIQ / 100
    networks: {quality: quality}
    reads: [reference_video, evaluation_start_ratio]
    curve: {values: frame_scores, frames: frame_indices, label: MUSIQ / 100, worst: lowest}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
    settings:
      frames: 12
      window_margin: 0.5
      max_side: 512
      min_side: 32
      frame_scale: {type: linear, divisor: 100, clip: true}
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.0001, across_device_classes: 0.0001}
  perceptual_quality:
    implementation: perceptual_quality/1
    title: Perceptual quality
    description: The mean of two predicted ratings of four frames, one for their looks and one for their technical quality.
    units: mean of predicted rating / 10 and CLIP-IQA+
    networks: {encoder: aesthetic_encoder, head: aesthetic_head, quality: clip_iqa}
    reads: [sample_id, reference_video, evaluation_start_ratio]
    curve: {values: frame_scores, frames: frame_indices, label: Perceptual quality, worst: lowest}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
    settings:
      frames: 12
      anchors: 4
      anchor_seed: 17
      window_margin: 0.5
      preprocessing:
        side: 224
        resize: bicubic_antialiased
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
      aesthetic_scale: {type: linear, divisor: 10, clip: true}
      decimals: 4
      min_side: 31
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.0002, across_device_classes: 0.0005}
  brightness_distribution_consistency:
    implementation: brightness_distribution_consistency/1
    title: Brightness consistency
    description: How closely the shares of dark, middle and bright pixels keep to those of the first frame.
    units: weighted similarity
    networks: {}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: similarities, frames: compared_frames, label: Cosine with the first frame, worst: lowest}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
    settings: {frames: 12, window_margin: 0.5, bin_starts: [0, 85, 170], steepness: 4, decay: 0.05}
    scale: {type: linear, divisor: 1, clip: true}
    report_scale: {type: reciprocal, best: 1, half_point: 0.08}
    tolerance: {same_device_class: 0.00001, across_device_classes: 0.00001}
  color_temperature_constraint:
    implementation: color_temperature_constraint/1
    title: Colour consistency
    description: How closely each frame's hues keep to those of the first frame and of the frame before.
    units: weighted similarity
    networks: {}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: similarities, frames: compared_frames, label: Cosine of the hues, worst: lowest}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
    settings: {frames: 12, window_margin: 0.5, bins: 7, steepness: 4, decay: 0.1}
    scale: {type: linear, divisor: 1, clip: true}
    report_scale: {type: reciprocal, best: 1, half_point: 0.08}
    tolerance: {same_device_class: 0.00001, across_device_classes: 0.00001}
  sharpness_retention:
    implementation: sharpness_retention/1
    title: Sharpness retention
    description: How much of the opening's edge energy later frames keep, lowered where BRISQUE finds distortion.
    units: share of the opening's edge energy, times a gate from 0 to 1
    networks: {distortion: distortion}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: tenengrad_scores, frames: frame_indices, label: Edge energy, worst: lowest}
    cautions:
      constant_frames: Some sampled frames are one flat grey. BRISQUE cannot score them, so they count as 80.
      flat_opening: The video opens on frames without edges, so it has no score and is not in the mean.
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
    settings:
      frames: 12
      window_margin: 0.5
      opening_frames: 2
      min_baseline: 0.00001
      constant_frame_distortion: 80
      gate: {type: ramp, zero_at: 80, one_at: 30}
    scale: {type: linear, divisor: 1, clip: true}
    report_scale: {type: reciprocal, best: 1, half_point: 0.20}
    tolerance: {same_device_class: 0.002, across_device_classes: 0.02}
  temporal_flickering:
    implementation: worldatlas_temporal_flickering/1
    title: Temporal flickering
    description: How little neighbours among twelve evenly spaced frames differ, which is mostly a measure of motion.
    units: 1 - mean absolute difference / 255
    networks: {}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: pairwise_mae, frames: compared_frames, label: Mean difference, worst: highest, pairs: true}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static, video_dynamic], or_absent: true}
    settings: {frames: 12, window_margin: 0.5}
    scale: {type: linear, divisor: 1, clip: true}
    report_scale: {type: reciprocal, best: 1, half_point: 0.12}
    tolerance: {same_device_class: 0.00001, across_device_classes: 0.00001}
  segment_continuity:
    implementation: segment_continuity/1
    title: Segment continuity
    description: Whether the video is one unbroken shot, by TransNetV2.
    units: 1 without a cut, 0 with one
    networks: {detector: shot_detector}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: cut_probabilities, frames: frame_indices, label: Probability of a cut, worst: highest}
    cautions:
      ignored_cuts: Cuts that lie near another cut or an end of the video do not count, and this video has some.
    applies_to:
      - {field: suite, one_of: [image_static, memory_loop], or_absent: true}
    settings: {window_margin: 0.5, size: [48, 27], stride: 50, context: 25, threshold: 0.5, min_shot_frames: 10}
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0, across_device_classes: 0}
  rollout_aesthetic_drift:
    implementation: rollout_aesthetic_drift/1
    title: Aesthetic drift
    description: How well the predicted rating of the frames' looks keeps to its best so far.
    units: share of the best rating that is lost
    networks: {encoder: aesthetic_encoder, head: aesthetic_head}
    reads: [fps]
    rewards_stillness: true
    curve: {values: frame_scores, frames: frame_indices, label: Predicted rating / 10, worst: lowest}
    applies_to:
      - {field: suite, one_of: [video_static, video_dynamic, memory_loop, experimental], or_absent: true}
    settings:
      max_frames: 300
      segments: 10
      decimals: 4
      frame_scale: {type: linear, divisor: 10, clip: true}
      preprocessing:
        side: 224
        resize: bicubic_antialiased
        centre_crop: round
        mean: [0.48145466, 0.4578275, 0.40821073]
        std: [0.26862954, 0.26130258, 0.27577711]
    scale: {type: ramp, zero_at: 1, one_at: 0}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.001}
  rollout_imaging_drift:
    implementation: rollout_imaging_drift/1
    title: Imaging drift
    description: How well MUSIQ's rating of the frames keeps to its best so far.
    units: share of the best rating that is lost
    networks: {quality: quality}
    reads: [fps]
    rewards_stillness: true
    curve: {values: frame_scores, frames: frame_indices, label: MUSIQ / 100, worst: lowest}
    applies_to:
      - {field: suite, one_of: [video_static, video_dynamic, memory_loop, experimental], or_absent: true}
    settings:
      max_frames: 300
      segments: 10
      decimals: 4
      frame_scale: {type: linear, divisor: 100, clip: true}
      max_side: 512
      min_side: 32
    scale: {type: ramp, zero_at: 1, one_at: 0}
    tolerance: {same_device_class: 0.001, across_device_classes: 0.001}
  optical_flow_aepe:
    implementation: optical_flow_aepe/1
    title: Flow consistency
    description: How far from its start a pixel ends after following the flow to the next frame and back.
    units: pixels
    networks: {flow: flow}
    rewards_stillness: true
    curve: {values: pair_errors, pairs: true, label: Round-trip error (px), worst: highest}
    applies_to:
      - {field: suite, one_of: [image_static, image_dynamic, video_static], or_absent: true}
    settings: {max_side: 1920, min_side: 114, flow_scale: 0.5, border: 15}
    scale: {type: ramp, zero_at: 1.192, one_at: 0}
    report_scale: {type: reciprocal, best: 0, half_point: 0.20}
    tolerance: {same_device_class: 0.002, across_device_classes: 0.02}
  # The three SIFT metrics have the same `analysis`, and so share it. Their tolerances allow for other processors,
  # whose vector instructions move OpenCV's keypoints.
  epipolar_error:
    implementation: epipolar_geometry/1
    title: Epipolar error
    description: How exactly the matched points of two frames fit one rigid scene, among those that fit it to a pixel.
    units: pixels at a width of at most 640
    networks: {}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: pair_values, frames: compared_frames, label: Median error in pixels, worst: highest}
    cautions:
      failed_pairs: Some pairs of frames could not be fitted, and are left out of the score.
      fallbacks: No pair of frames could be fitted at first, so the score comes from an easier way of matching.
    applies_to:
      - {field: suite, one_of: [image_static, video_static, video_dynamic], or_absent: true}
    settings:
      statistic: median_error
      frames: 12
      window_margin: 0.5
      analysis:
        max_width: 640
        max_pairs: 8
        max_points: 2000
        inlier_pixels: 1.0
        confidence: 0.999
        iterations: 10000
        min_inliers: 8
        stages:
          - {type: sift, ratio: 0.75, min_matches: 12}
          - {type: sift, ratio: 0.85, min_matches: 8}
          - {type: tracking, min_matches: 8, corner_quality: 0.001, corner_distance: 3, block_size: 3, window: 21,
             max_level: 3, iterations: 30, epsilon: 0.01, max_return_pixels: 1.5}
    scale: {type: ramp, zero_at: 5, one_at: 0}
    report_scale: {type: reciprocal, best: 0, half_point: 0.2}
    tolerance: {same_device_class: 0.02, across_device_classes: 0.02}
  epipolar_inlier_rate:
    implementation: epipolar_geometry/1
    title: Epipolar inlier rate
    description: The share of the matched points of two frames that fit one rigid scene.
    units: share of matches
    networks: {}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: pair_values, frames: compared_frames, label: Share of matches that fit, worst: lowest}
    cautions:
      failed_pairs: Some pairs of frames could not be fitted, and are left out of the score.
      fallbacks: No pair of frames could be fitted at first, so the score comes from an easier way of matching.
    applies_to:
      - {field: suite, one_of: [image_static, video_static, video_dynamic], or_absent: true}
    settings:
      statistic: inlier_rate
      frames: 12
      window_margin: 0.5
      analysis:
        max_width: 640
        max_pairs: 8
        max_points: 2000
        inlier_pixels: 1.0
        confidence: 0.999
        iterations: 10000
        min_inliers: 8
        stages:
          - {type: sift, ratio: 0.75, min_matches: 12}
          - {type: sift, ratio: 0.85, min_matches: 8}
          - {type: tracking, min_matches: 8, corner_quality: 0.001, corner_distance: 3, block_size: 3, window: 21,
             max_level: 3, iterations: 30, epsilon: 0.01, max_return_pixels: 1.5}
    scale: {type: linear, divisor: 1, clip: true}
    report_scale: {type: reciprocal, best: 1, half_point: 0.08}
    tolerance: {same_device_class: 0.02, across_device_classes: 0.02}
  feature_match_coverage:
    implementation: epipolar_geometry/1
    title: Feature match coverage
    description: The share of a frame's keypoints that are found again in a later frame and fit one rigid scene.
    units: share of keypoints
    networks: {}
    reads: [reference_video, evaluation_start_ratio]
    rewards_stillness: true
    curve: {values: pair_values, frames: compared_frames, label: Share of keypoints that fit, worst: lowest}
    cautions:
      failed_pairs: Some pairs of frames could not be fitted, and are left out of the score.
      fallbacks: No pair of frames could be fitted at first, so the score comes from an easier way of matching.
    applies_to:
      - {field: suite, one_of: [image_static, video_static, video_dynamic], or_absent: true}
    settings:
      statistic: coverage
      frames: 12
      window_margin: 0.5
      analysis:
        max_width: 640
        max_pairs: 8
        max_points: 2000
        inlier_pixels: 1.0
        confidence: 0.999
        iterations: 10000
        min_inliers: 8
        stages:
          - {type: sift, ratio: 0.75, min_matches: 12}
          - {type: sift, ratio: 0.85, min_matches: 8}
          - {type: tracking, min_matches: 8, corner_quality: 0.001, corner_distance: 3, block_size: 3, window: 21,
             max_level: 3, iterations: 30, epsilon: 0.01, max_return_pixels: 1.5}
    scale: {type: linear, divisor: 1, clip: true}
    tolerance: {same_device_class: 0.01, across_device_classes: 0.01}
  motion_magnitude:
    implementation: motion_magnitude/1
    title: Motion magnitude
    description: The median speed of the pixels, whether the scene or the camera moves.
    units: decoded pixels per frame
    networks: {flow: flow}
    curve: {values: pair_medians, pairs: true, label: Median speed (px per frame), worst: lowest}
    applies_to:
      - {field: suite, one_of: [image_dynamic, video_dynamic, experimental], or_absent: true}
    settings: {max_side: 1920, min_side: 114, flow_scale: 0.5}
    scale: {type: z_score, mean: 3.2425, std: 3.4505, z_low: -0.8638, z_high: 2.7498, score_low: 0.25, score_high: 0.75}
    tolerance: {same_device_class: 0.005, across_device_classes: 0.05}
  motion_smoothness:
    implementation: worldatlas_motion_smoothness/1
    title: Motion smoothness
    description: How like each odd frame is to VFIMamba's prediction from its neighbours, by MSE, SSIM and LPIPS.
    units: mean of three scores from 0 to 1
    networks: {interpolator: midpoint, lpips: lpips}
    rewards_stillness: true
    curve: {values: frame_mse, frames: frame_indices, label: Mean squared error of the prediction, worst: highest}
    applies_to:
      - {field: suite, one_of: [image_dynamic, video_dynamic, experimental], or_absent: true}
    settings:
      max_side: 1920
      min_side: 31
      pad_multiple: 32
      ssim_window: {window: 11, sigma: 1.5, k1: 0.01, k2: 0.03}
      decimals: 4
      mse: {type: ramp, zero_at: 82.4014, one_at: 0}
      ssim: {type: ramp, zero_at: 0.9224, one_at: 1}
      lpips: {type: ramp, zero_at: 0.0228, one_at: 0}
    scale: {type: linear, divisor: 1, clip: true}
    # One step of the rounding moves the value by 0.0015 in LPIPS, and by 0.0004 in SSIM.
    tolerance: {same_device_class: 0.002, across_device_classes: 0.005}
