# A binary image, and a CNN with 1-bit weights. docs/baselines.md has every key.
name: binary-cnn
kind: binary-cnn
size: 320
holdout: 0

binarisation: sign
augment: {turn: 10, shift: 0.04, zoom: 0.08}

training:
  epochs: 40
  batch: 32
  learning_rate: 0.02
  schedule: cosine
