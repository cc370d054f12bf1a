format: 1
name: robust_mask_contrast_v1
title: Motion contrast that does not depend on resolution or frame rate

weights:
  tracker:
    network: sam2
    architecture:
      config: sam2.1_hiera_t
      image_size: 1024
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
    source:
      hub: facebook/sam2.1-hiera-tiny
      revision: de431c4043854a71d8101e17995dfe596bf101a5
      file: model.safetensors
    format: safetensors
    sha256: 48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7
    size: 155908064
    licence: Apache-2.0
    precision: {cpu: float32, cuda: bfloat16}

metrics:
  robust_motion_contrast:
    implementation: robust_contrast/1
    units: frame diagonals per second
    networks: {tracker: tracker}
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
      working_diagonal: 550.7
      min_side: 32
      samples_per_second: 6
      dilation_pixels: 6
      quantile: 0.95
      dis:
        finest_scale: 1
        patch_size: 8
        patch_stride: 3
        descent_iterations: 25
        refinement_iterations: 5
        refinement_alpha: 20
        refinement_delta: 5
        refinement_gamma: 10
    scale:
      type: z_score
      mean: 0.0370118
      std: 0.0532382
      z_low: -0.799353
      z_high: 1.40771
      score_low: 0.25
      score_high: 0.75
      # From `harness scenes DIR --set calibration`, scored and passed to `harness protocol calibrate`.
      calibration:
        model: calibration-scenes
        cases: 36
        inputs_sha256: 816189dfab3c9865a07229cfc2210c3f91fa58f437475a18e7b97332cd28c9ea
        scores_sha256: e2be77c9c78a4d3f88775590a96a186ca0e02138a3047adf87f9d0ba10fcb582
        protocol_sha256: d9fd56ae94def983b2533d0981238ef20c839132085152a11ce7282aea681fb5
        quantiles: [0.1, 0.9]
    tolerance: {same_device_class: 0.002, across_device_classes: 0.005}
