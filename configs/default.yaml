# The product's recipe. docs/training.md explains every key.
name: default
kind: two-stage
seed: 0
size: 224
holdout: 0.08

training:
  epochs: 16
  batch: 16
  optimizer: adamw
  learning_rate: 0.0015
  schedule: one-cycle
  weight_decay: 0.05
  clip_norm: 10
  small_share: 0.5
