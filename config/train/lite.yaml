# The bundled model's first stage. docs/lite.md has the commands that reproduce it.
name: lite
training_data: >-
  MaSTr1325 frames with LaRS object boxes; USVInland and Tampere-WaterSeg frames with
  model-labelled sky and shore; simulated scenes. For research and evaluation only.
short_side: 384
min_confidence: 0.35
nms_iou: 0.5  # stricter than the published 0.75, as a short run leaves many doubles
steps: 2400
batch_size: 32
save_every: 1000
validate_every: 1000

network:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  width: 64
  heads: 4
  points: 2
  hidden_width: 256
  norm_groups: 4
  encoder_layers: 2
  tower_width: 24
  tower_depth: 2
  regression_scale: 4
  proposals: 56
  stuff_queries: 8
  decoder_layers: 3

data:
  crop: [384, 512]
  fit: cover
  scale: [0.7, 1.6]
  roll_deg: 15
  colour: 1
  simulated_share: 0.12
  copy_paste:
    counts: [[0, 0], [1, 3], [2, 6]]
    diagonals: [10, 20, 32, 64, 128, 320]
    least_area: 80
    most_enlargement: 2
    shoreline_share: 0.5
    class_loss: true

losses:
  points: 4096
  conditioned_queries: 32
  proposals_per: objects
  centre_weight: 8
  objectness_weight: 3
  regression_weight: 0.5

optimiser:
  learning_rate: 1.5e-3
  backbone_factor: 0.4
  clip_norm: 1
  warmup_steps: 200
  schedule: cosine
  average_decay: 0.998
