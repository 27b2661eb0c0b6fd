# A first run, on the built-in handwritten digits of 8 by 8 pixels.
data:
  builtin: digits
