# The recipe of the published Swin-L model. Everything else is at its default: see docs/training.md.
name: lars-swin-l-retrained
training_data: LaRS train
network:
  backbone: swin_large
  encoder_stride: 4
