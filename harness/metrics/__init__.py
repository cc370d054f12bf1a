"""The harness's own metrics: one rule in each file, in a folder for the benchmark that defined it."""

# A protocol names its rule by one of these ids, which never change. The modules are imported on first use.
RULES = {
    "aesthetic/1": "vbench.aesthetic_quality:AestheticQuality",
    "camera_motion/1": "vbench.camera_motion:CameraMotion",
    "dynamic_degree/1": "vbench.dynamic_degree:DynamicDegree",
    "flickering/1": "vbench.temporal_flickering:TemporalFlickering",
    "frame_consistency/1": "vbench.subject_and_background_consistency:Consistency",
    "i2v_subject_and_background/1": "vbench.i2v_subject_and_background:ImageConsistency",
    "imaging/1": "vbench.imaging_quality:ImagingQuality",
    "slow_fast_consistency/1": "vbench.slow_fast_consistency:SlowFastConsistency",
    "smoothness/1": "vbench.motion_smoothness:MotionSmoothness",
    "static_flickering/1": "vbench.static_flickering:StaticFlickering",
    "object_class/1": "vbench.object_class:ObjectClass",
    "multiple_objects/1": "vbench.multiple_objects:MultipleObjects",
    "color/1": "vbench.color:Color",
    "spatial_relationship/1": "vbench.spatial_relationship:SpatialRelationship",
    "amplitude/1": "vmbench.perceptible_amplitude:PerceptibleAmplitude",
    "coherence/1": "vmbench.temporal_coherence:TemporalCoherence",
    "commonsense/1": "vmbench.commonsense_adherence:CommonsenseAdherence",
    "integrity/1": "vmbench.object_integrity:ObjectIntegrity",
    "quality_jumps/1": "vmbench.motion_smoothness:MotionSmoothness",
    "brightness_distribution_consistency/1": (
        "worldatlas.brightness_distribution_consistency:BrightnessDistributionConsistency"
    ),
    "color_temperature_constraint/1": "worldatlas.color_temperature_constraint:ColorTemperatureConstraint",
    "epipolar_geometry/1": "worldatlas.epipolar_geometry:EpipolarGeometry",
    "image_quality/1": "worldatlas.image_quality:ImageQuality",
    "rollout_aesthetic_drift/1": "worldatlas.rollout_drift:RolloutAestheticDrift",
    "rollout_imaging_drift/1": "worldatlas.rollout_drift:RolloutImagingDrift",
    "worldatlas_temporal_flickering/1": "worldatlas.temporal_flickering:TemporalFlickering",
    "mask_contrast/1": "worldatlas.motion_accuracy:MotionAccuracy",
    "robust_contrast/1": "worldatlas.robust_motion_contrast:RobustMotionContrast",
    "sampled_similarity/1": "worldatlas.background_consistency:BackgroundConsistency",
}
