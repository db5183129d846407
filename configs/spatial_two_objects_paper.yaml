kind: canvases
description: Experiment one with the paper's network and recipe
duration: hours
search: spatial_paper
data:
  recipe: two_objects
  fresh_canvases: false
model:
  head: describe
  paper: true
  blocks:
    - {filters: 32, kernel: 3, pool: true}
    - {filters: 64, kernel: 3, pool: true}
    - {filters: 128, kernel: 11, pool: true}
  dense: [256]
  dropout: 0.3
training:
  epochs: 162
  batch_size: 32
  optimizer: adam
  learning_rate: 0.001
  schedule: exponential
  decay: 0.97
  precision: auto
  monitor: [accuracy]
  patience: 15
