# The bundled model's second stage: other waters. docs/lite.md has the commands that reproduce it.
base: lite
start_from: lite
training_data: >-
  MaSTr1325 frames with LaRS object boxes; USVInland and Tampere-WaterSeg frames with
  model-labelled sky and shore; model-labelled photographs of many waters, credited in
  docs/lite-credits.md; simulated scenes. For research and evaluation only.
steps: 3200
batch_size: 8
save_every: 100

data:
  crop: [256, 320]
  scale: [0.95, 1.9]  # so that objects are about as large as at short side 384
  roll_deg: 12
  colour: 0.8
  simulated_share: 0.06
  other_water_share: 0.25
  occluder_share: 0.17
  weather: {haze: 0.13, night: 0.13, glare: 0.08, rain: 0.06, poor_video: 0.12}
  copy_paste:
    counts: [[0, 0], [1, 3], [2, 6]]
    diagonals: [10, 16, 24, 36, 60, 160]
    shoreline_share: 0.35
    buoy_share: 0.55
    line_share: 0.25
    repaint_share: 0.25
    reflection_share: 0.7
  source_weights:
    mastr_panoptic/: 0.8
    rivers/: 0.7
    roboboat_: 2
    water_masks_mixed_: 2
    shore_livecams_: 1.3
    coast_unl_: 1.5
    horizon_unl_: 1.5

losses:
  points: 1536
  conditioned_queries: 16
  water_weight: 6
  false_water_cost: 2.5
  spare_mask_weight: 0.3

optimiser:
  learning_rate: 6e-4
  backbone_factor: 0.3
  warmup_steps: 60
  average_decay: 0.997
  frozen_batch_norm: true
