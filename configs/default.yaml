# The product's recipe. docs/training.md explains every key.
name: default
kind: two-stage
seed: 0
size: 224
holdout: 0.06

mix: {tumour_free: 0.30, mirrored: 0.02, pasted: 0.05, healed: 0.04, transplanted: 0.06, patient_weight: 3, by_person: 0.3}

training:
  epochs: 12
  batch: 16
  optimizer: adamw
  learning_rate: 0.0015
  schedule: one-cycle
  weight_decay: 0.05
  clip_norm: 10
  small_share: 0.5
