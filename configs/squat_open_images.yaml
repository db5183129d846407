kind: squat
description: Faster R-CNN, then SQUAT, on Open Images v6; pass its folder with --data
duration: a day on a GPU
search: squat
data:
  augmentation: {mirror: true, drop_objects: 0.1, blank_labels: 0.02, shift: 0.05, scale: 0.1}
  sampling: {threshold: 0.0}
detector:
  backbone: facebook/detr-resnet-50
  depth: 50
  freeze_backbone: false
  picture_size: 640
  min_level: 2
  max_level: 6
  pyramid_width: 256
  anchor_size: 6
  aspect_ratios: [0.317, 0.778, 1.577, 4.31]
  head_width: 1024
  proposals: 1000
  sampled_boxes: 256
  max_objects: 64
  score_threshold: 0.01
  max_overlap: 0.6
  epochs: 8
  batch_size: 8
  learning_rate: 0.001
model:
  width: 256
  layers: 3
  heads: 4
  head_width: 32
  hidden_width: 512
  selection_width: 64
  dropout: 0.1
  attended_pairs: 1200
  keep_ratios: {query: 0.6, key: 0.7}
  training_keep_ratios: {query: 0.6, key: 0.7}
  selection_warmup_steps: 500
training:
  epochs: 10
  batch_size: 16
  learning_rate: 0.001
  warmup_steps: 1000
  weight_decay: 0.05
  clip_norm: 1.0
  monitor: [score_wtd]
