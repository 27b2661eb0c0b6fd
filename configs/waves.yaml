# Generated signals that need no download: noisy waves with three channels, classed by frequency.
# To use your own data, replace `synthetic` with `train: FILE`, and optionally add `test: FILE`.
data:
  synthetic: {shape: [3, 64], classes: 16, cases: 480}
search:
  graphs: 4
  epochs: 15
retrain:
  epochs: 40
