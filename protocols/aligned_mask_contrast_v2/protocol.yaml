format: 1
name: aligned_mask_contrast_v2
title: WorldAtlas motion accuracy
supersedes: mask_contrast_v1

weights:
  tracker:
    network: sam2
    architecture:
      config: sam2.1_hiera_b+
      image_size: 1024
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    source:
      hub: facebook/sam2.1-hiera-base-plus
      revision: b7320756a13354e7530a63935656d35b2f91a290
      file: model.safetensors
    format: safetensors
    sha256: 2012733a0de5d03efd1bba550a2847c4551be9ef2e0d497c83074df66189f780
    size: 323476296
    licence: Apache-2.0
    precision: {cpu: float32, cuda: bfloat16}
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

metrics:
  motion_accuracy:
    implementation: mask_contrast/1
    units: decoded pixels per frame
    networks: {tracker: tracker, flow: flow}
    worldatlas_suites: [image_dynamic, video_dynamic]
    settings:
      prompts:
        # The first frame must agree with the declared geometry.
        first_frame:
          working_side: 640
          features: 2200
          ratio: 0.72
          inlier_pixels: 3.0
          min_inliers: 20
          min_keypoints: 100
          max_shift: 0.01
          thumbnail_side: 24
          min_correlation: 0.5
      dilation_pixels: 10
      skip_degenerate_pairs: true
      flow_scale: 0.5
      flow_max_side: 1920
      flow_min_side: 57
      even_sides_only: false
    scale:
      type: z_score
      mean: -0.1965
      std: 2.3687
      z_low: -1.6147
      z_high: 1.518
      score_low: 0.25
      score_high: 0.75
    tolerance: {same_device_class: 0.02, across_device_classes: 0.5}
