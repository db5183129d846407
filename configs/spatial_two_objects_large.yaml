kind: canvases
description: Experiment one with a larger standard CNN; makes the pretrained spatial_two_objects
duration: about an hour
search: spatial_two_objects
data:
  recipe: two_objects
  augmentation: {mirror: 0.5, shift: 1, shift_rate: 0.8, erase: 0.5}
model:
  head: describe
  blocks:
    - {filters: 16, normalize: false}
    - {filters: 48, stride: 2}
    - {filters: 48, pool: true}
    - {filters: 96}
    - {filters: 96}
    - {filters: 96, residual: true}
    - {filters: 128, kernel: 7, stride: 7}
  dense: [256]
  label_smoothing: 0.05
training:
  epochs: 40
  batch_size: 128
  optimizer: muon
  learning_rate: 0.005
  warmup_steps: 100
  weight_decay: 0.1
  precision: auto
  monitor: [accuracy]
  validate_every: 4
