# Pooja et al., trained to convergence. docs/baselines.md has every key, and the paper's own three epochs.
name: fuzzy-cnn
kind: fuzzy-cnn
size: 224
holdout: 0

augment: {turn: 10, shift: 0.045}

training:
  epochs: 40
  batch: 16
  learning_rate: 0.001
  schedule: cosine
