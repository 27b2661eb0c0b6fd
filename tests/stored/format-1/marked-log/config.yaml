# These were auto: data.valid data.test data.task data.class_weights space.joins space.ensembles.conv space.ensembles.activation space.ensembles.pool space.ensembles.norm space.ensembles.head search.method search.metric retrain.graphs retrain.final_epochs
seed: 0
device: auto
threads: 1
kernels: auto
tf32: true
data:
  train: /tmp/old/log.csv
  builtin: none
  valid: 0.2
  test: none
  label: auto
  window: 10
  id: auto
  group: auto
  time: auto
  max_step: 0
  layout: auto
  delimiter: auto
  decimal: auto
  header: auto
  task: classification
  augment: none
  class_weights: none
  seed: 0
space:
  preset: blocks
  depth: 1
  joins: [sum]
  ensembles:
    conv: [conv3, conv5, conv9, conv3d2, conv5d2, conv9d2, conv3d4, conv5d4, conv9d4, conv3d8, conv5d8, conv9d8, diff9]
    activation: [gelu, relu, mish]
    pool: [max, mean]
    norm: [batch, instance]
    recurrent: auto
    head: [mean, max, bins8]
  seed: 0
budget:
  params: none
  macs: none
  flash: none
  ram: none
search:
  method: darts
  metric: accuracy
  time_limit: none
  graphs: 1
  halving: true
  drop: 0.25
  plain: true
  epochs: 1
  batch_size: 32
  label_smoothing: 0.05
  warmup: 0.15
  weights:
    optimizer: adamw
    lr: 0.01
    momentum: 0.9
    weight_decay: 0.05
    schedule: onecycle
    clip: 5
  logits:
    optimizer: adamw
    lr: 0.03
    momentum: 0.9
    weight_decay: 0
    schedule: constant
    clip: 0
retrain:
  graphs: 4
  ensemble: auto
  final_fit: true
  epochs: 2
  final_epochs: 2
  batch_size: 32
  label_smoothing: 0.05
  weights:
    optimizer: adamw
    lr: 0.01
    momentum: 0.9
    weight_decay: 0.05
    schedule: onecycle
    clip: 5
checkpoint:
  every: 30s
