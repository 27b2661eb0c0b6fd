# Fashion-MNIST (see fashion-mnist.yaml) on a GPU, for when the model's size does not matter. The
# model averages three wide residual networks, and the search chooses only their activations and
# their head.
# This config has never run on a real GPU, and its accuracy has not been measured.
data:
  train: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
  test: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
  valid: 0.04
  augment: [crop, flip, erase]
search:
  graphs: 3
  epochs: 1
  batch_size: 256
  weights: {lr: 0.004, weight_decay: 0.1}
retrain:
  ensemble: 3
  final_fit: false
  epochs: 20
space:
  ensembles:
    activation: [gelu, relu]
    head: [mean, max]
  cells:
    - id: c1
      channels: 64
      size: [28, 28]
      join: sum
      left: {from: in, chain: [conv3, batch, activation]}
      right: {from: in, chain: [conv1]}
    - id: c2
      channels: 64
      size: [14, 14]
      join: sum
      left: {from: c1, chain: [conv3, max, batch, activation]}
      right: {from: c1, chain: [mean, conv1]}
    - id: c3
      channels: 64
      size: [14, 14]
      join: sum
      left: {from: c2, chain: [conv3, batch, activation, conv3, batch, activation]}
      right: {from: c2, chain: []}
    - id: c4
      channels: 128
      size: [7, 7]
      join: sum
      left: {from: c3, chain: [conv3, max, batch, activation]}
      right: {from: c3, chain: [mean, conv1]}
    - id: c5
      channels: 128
      size: [7, 7]
      join: sum
      left: {from: c4, chain: [conv3, batch, activation, conv3, batch, activation]}
      right: {from: c4, chain: []}
    - id: c6
      channels: 256
      size: [3, 3]
      join: sum
      left: {from: c5, chain: [conv3, max, batch, activation]}
      right: {from: c5, chain: [mean, conv1]}
    - id: c7
      channels: 256
      size: [3, 3]
      join: sum
      left: {from: c6, chain: [conv3, batch, activation, conv3, batch, activation]}
      right: {from: c6, chain: []}
