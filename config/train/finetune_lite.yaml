# Adapts lite to your own waters; a CPU will do.
base: lite
start_from: lite
name: lite-finetuned
training_data: lite's, then the user's own. For research and evaluation only.
steps: 400
batch_size: 6
save_every: 100
validate_every: 200
data:
  simulated_share: 0
  # A small set has few walls, buoys and nights, and the model would forget them.
  other_water_share: 0.1
  occluder_share: 0.15
  weather: {haze: 0.1, night: 0.1, glare: 0.05, rain: 0.05, poor_video: 0.1}
  copy_paste:
    buoy_share: 0.3  # nothing is repainted, as your classes may differ by colour
    reflection_share: 0.7
losses:
  water_weight: 6
  spare_mask_weight: 0.3
optimiser:
  learning_rate: 2e-4
  warmup_steps: 20
  average_decay: 0.99
  frozen_batch_norm: true
