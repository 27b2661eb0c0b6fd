# Zalando's Fashion-MNIST (MIT licence). To get it: sudo apt-get install dataset-fashion-mnist
# nas finds each label file in the same folder, from the name of the image file.
data:
  train: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
  test: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
  valid: 0.1
search:
  graphs: 4
retrain:
  graphs: 1
