# Convolutional cells first shorten the signal, and recurrent cells follow. Here the recurrent
# layers also compete with a convolution, so the search can drop them if they do not help.
data:
  synthetic: {shape: [3, 64], classes: 16, cases: 480}
space:
  preset: sequence
  ensembles:
    recurrent: [gru, lstm, bigru, conv5]
search:
  graphs: 4
  epochs: 15
retrain:
  epochs: 40
