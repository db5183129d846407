kind: canvases
description: Experiment two with the paper's network and recipe
duration: hours
search: spatial_paper
data:
  recipe: three_objects
  fresh_canvases: false
  every_question: false
model:
  head: question
  paper: true
  blocks:
    - {filters: 32, kernel: 3, pool: true}
    - {filters: 64, kernel: 3, pool: true}
    - {filters: 128, kernel: 11, pool: true}
  dense: [256, 256]
  dropout: 0.3
training:
  epochs: 100
  batch_size: 32
  optimizer: adam
  learning_rate: 0.001
  schedule: exponential
  decay: 0.97
  precision: auto
  monitor: [accuracy]
  # Long enough to outlast the first epochs, in which accuracy stays at chance.
  patience: 15
