kind: canvases
description: Names two items and their relation, with a small standard CNN
duration: 7 min
search: spatial_two_objects
data:
  recipe: two_objects
  augmentation: {mirror: 0.5, shift: 1, shift_rate: 0.7, erase: 0.1, mix: 0.8}
  single_items: 8
model:
  head: describe
  blocks: {depth: 2, filters: 16}
  pooling: flatten
  dense: [256]
  label_smoothing: 0.05
  mirrored: true
training:
  epochs: 24
  # With its single items, an epoch is one pass over the training items.
  epoch_size: 4800
  batch_size: 32
  optimizer: muon
  learning_rate: 0.015
  schedule: linear
  warmup_steps: 100
  weight_decay: 0.1
  precision: auto
  monitor: [accuracy]
  validate_every: 6
