# The `classic` preset wires cells together at random, and its last cell outputs only two numbers.
# It is mostly of interest for research. See docs/search-space.md.
data:
  synthetic: {shape: [1, 10], classes: 2, cases: 400}
space:
  preset: classic
  depth: 15
search:
  batch_size: 20
