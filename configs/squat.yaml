kind: squat
description: SQUAT on your own data, over a detector if the pictures are there
duration: 3 min; 10 with 800 photos
search: squat
data:
  pictures: optional
  augmentation: {mirror: true, drop_objects: 0.25, blank_labels: 0.1, shift: 0.1, scale: 0.3, jitter: 0.03}
  sampling: {threshold: 0.01, drop_rate: 0.0, unbiased: true}
detector: {kind: auto}
model:
  width: 128
  layers: 2
  heads: 2
  head_width: 32
  hidden_width: 128
  selection_width: 32
  dropout: 0.25
  context_dropout: 0.6
  background_weight: 0.2
  prior_weight: 0.3
  keep_ratios: {query: 0.35, key: 0.7}
  training_keep_ratios: {query: 0.35, key: 0.7}
  attended_pairs: 1200
  selection_warmup_steps: 20
training:
  epochs: 10
  min_epoch_size: 1000
  choose_attention: true
  balance_cost: 0.02
  monitor: [R@50, mR@50]
  batch_size: 32
  optimizer: muon
  learning_rate: 0.005
  warmup_steps: 100
  weight_decay: 0.1
  clip_norm: 1.0
  validate_every: 2
