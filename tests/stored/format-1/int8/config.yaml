# These were auto: data.valid data.test data.folds data.task data.class_weights space.depth space.joins space.ensembles.features space.ensembles.conv space.ensembles.activation space.ensembles.pool space.ensembles.norm space.ensembles.recurrent search.method search.metric search.ridge search.batch_size search.weights.optimizer retrain.final_epochs retrain.shorten_converged retrain.pilot retrain.batch_size retrain.weights.optimizer
seed: 0
device: auto
threads: 1
kernels: auto
tf32: true
data:
  builtin: digits
  valid: 0.2
  test: 0.2
  folds: 1
  label: auto
  id: auto
  group: auto
  time: auto
  max_step: 0
  rate: 0
  layout: auto
  delimiter: auto
  decimal: auto
  header: auto
  skip_rows: 0
  task: classification
  augment: none
  class_weights: none
  seed: 0
space:
  preset: blocks
  depth: 5
  joins: [sum]
  ensembles:
    features: [raw]
    conv: [conv1, conv3, conv5, conv3d2, sep3, sep5]
    activation: [gelu, relu, mish]
    pool: [max, mean]
    norm: [batch]
    recurrent: [rnn, gru, lstm, bigru, bilstm]
    head: [bins2]
  cells:
  - id: c1
    channels: 6
    size: [8, 8]
    left:
      from: in
      chain: [conv3, batch, relu]
    right:
      from: in
      chain: [conv1]
  - id: c2
    channels: 9
    size: [4, 4]
    left:
      from: c1
      chain: [max, sep3, batch, gelu]
    right:
      from: c1
      chain: [mean, conv1, instance]
  seed: 0
budget:
  params: none
  macs: none
  flash: none
  ram: none
  instructions: none
deploy:
  precision: int8
search:
  method: darts
  metric: accuracy
  time_limit: none
  graphs: 1
  sizes: 1
  halving: true
  drop: 0.25
  plain: true
  ridge: false
  epochs: 1
  batch_size: 16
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
  graphs: 1
  ensemble: 1
  final_fit: true
  warm_start: true
  epochs: 3
  final_epochs: 3
  shorten_converged: false
  pilot: false
  batch_size: 16
  label_smoothing: 0.05
  weights:
    optimizer: muon
    lr: 0.01
    momentum: 0.9
    weight_decay: 0.05
    schedule: onecycle
    clip: 5
checkpoint:
  every: 30s
