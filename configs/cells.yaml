# A network designed by hand. The search only chooses among the alternatives for each layer.
# docs/search-space.md explains cells, chains and candidates.
data:
  synthetic: {shape: [1, 96], classes: 8, cases: 400}
space:
  ensembles:
    conv: [conv3, conv5, conv9, conv9d4, sep9]
    activation: [gelu, relu, mish]
    head: [mean, max]
  cells:
    # This cell may end up as gelu(batch(conv9(in))) + conv1(in), depending on which candidates win.
    - id: stem
      channels: 16
      size: [96]
      join: sum
      left: {from: in, chain: [conv, norm, activation]}
      right: {from: in, chain: [conv1]}
    # This cell halves the length, and multiplies its left chain by a gate between 0 and 1.
    # A step of a chain is a kind of layer (pool), one candidate (batch), or a list of candidates.
    - id: gate
      channels: 32
      size: [48]
      join: product
      left: {from: stem, chain: [pool, conv, batch, activation]}
      right: {from: stem, chain: [pool, [conv1, conv3], [sigmoid, hardsigmoid]]}
