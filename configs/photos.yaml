kind: photos
description: The pretrained `photos`, from relations and questions; pass their folder with --data
search: photos
duration: 15 min
data:
  relations:
    - {path: vrd, tells: places}
    - {path: vcoco/boxes-train.jsonl, tells: actions}
    - {path: vcoco/photos-train.jsonl, tells: actions}
  questions: [daquar/questions-train.jsonl]
  augmentation: {mirror: true, drop_objects: 0.15, blank_labels: 0.05, shift: 0.15, scale: 0.4, jitter: 0.03}
detector: {kind: owl, max_objects: 64}
model:
  width: 96
  layers: 1
  hidden_width: 96
  dropout: 0.2
  context_dropout: 0.5
  max_pairs: 768
  nearness: 12
  labels: words
  space_width: 16
  pixel_dropout: 0.3
  false_pair_weight: 0
  grounded: true
  habits: true
  keep_ratios: {query: 0.25, key: 0.25}
  training_keep_ratios: {query: 0.25, key: 0.25}
training:
  epochs: 11
  monitor: [right]
  batch_size: 8
  optimizer: muon
  learning_rate: 0.004
  warmup_steps: 50
  weight_decay: 0.05
  clip_norm: 1.0
  validate_every: 11
