kind: canvases
description: Finds two to four items, relates every pair and answers questions
duration: 4 min
search: spatial_multitask
data:
  recipe: two_to_four_objects
  augmentation: {mirror: 0.5, shift: 1, shift_rate: 0.5, erase: 0.25}
  free_share: 0.25
model:
  head: multitask
  blocks: {depth: 2, filters: 16}
  finder:
    - {filters: 16, kernel: 4, stride: 2, normalize: false}
    - {filters: 24, stride: 2, normalize: false}
    - {filters: 24, normalize: false}
  dense: [128]
  label_smoothing: 0.05
  mirrored: true
training:
  epochs: 20
  epoch_size: 12800
  batch_size: 64
  optimizer: muon
  learning_rate: 0.01
  schedule: linear
  warmup_steps: 100
  weight_decay: 0.1
  precision: auto
  monitor: [accuracy]
  validate_every: 5
