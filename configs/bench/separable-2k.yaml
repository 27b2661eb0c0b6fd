# A depthwise-separable network of about 2,000 parameters, as for a small microcontroller.
seed: 0
data:
  synthetic: {shape: [1, 256], classes: 12, cases: 512}
search:
  batch_size: 32
space:
  ensembles:
    head: [mean]
  cells:
    - id: c1
      channels: 8
      size: [256]
      join: sum
      left: {from: in, chain: [conv9, batch, gelu]}
      right: {from: in, chain: [conv1]}
    - id: c2
      channels: 12
      size: [128]
      join: sum
      left: {from: c1, chain: [mean, sep9, batch, gelu]}
      right: {from: c1, chain: [mean, conv1]}
    - id: c3
      channels: 12
      size: [64]
      join: sum
      left: {from: c2, chain: [mean, sep9, batch, gelu]}
      right: {from: c2, chain: [mean]}
    - id: c4
      channels: 20
      size: [32]
      join: sum
      left: {from: c3, chain: [mean, sep9d2, batch, gelu]}
      right: {from: c3, chain: [mean, conv1]}
    - id: c5
      channels: 20
      size: [32]
      join: sum
      left: {from: c4, chain: [sep9d2, batch, gelu]}
      right: {from: c4, chain: []}
