# A trial passes over every question, since an epoch of this task has no size to choose.
minutes: 60
search_share: 0.7
max_epochs: 4
trial_overrides:
  training.warmup_steps: 20
parameters:
  training.learning_rate: {times: [0.5, 2]}
  model.dropout: {times: [0.5, 1.5]}
