# Table 1 of Swingler and Bath (2020), in today's terms: the network, its regularisation and the optimiser.
minutes: 14.5
search_share: 0.22
epoch_share: 0.035
max_epochs: 9
stretch: 8
# Single items pay only late. Without them, a trial of seconds makes enough steps to tell.
trial_overrides:
  data.single_items: 0
  training.validation_size: 1000
parameters:
  model.blocks.depth: [2, 3]
  model.blocks.filters: [16, 24]
  model.blocks.kernel: [3, 5]
  model.dropout: [0.0, 0.1]
  training.weight_decay: [0.05, 0.1]
  training.optimizer: [muon, adam]
  training.learning_rate: [0.004, 0.015]
