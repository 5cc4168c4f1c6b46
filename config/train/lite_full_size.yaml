# The bundled model's last stage: a short one on pictures of the size that it runs at.
base: lite_waters
steps: 1200
batch_size: 4
data:
  crop: [384, 512]
  scale: [0.9, 1.3]
  source_weights:
    mastr_panoptic/: 1.2
losses:
  points: 3072
optimiser:
  learning_rate: 1.1e-4
  warmup_steps: 20
