# Pal et al.'s ResNet50 and EfficientNet-B0. docs/baselines.md has every key.
name: ensemble
kind: ensemble
size: 224
holdout: 0.1
two_classes: false

augment: {turn: 25, zoom: 0.2, upside_down: true, brightness: 0.15, noise: 0.01, unchanged: 0.3}
warm_up: {epochs: 10, learning_rate: 0.001, views: 4}

training:
  epochs: 40
  batch: 32
  learning_rate: 0.0001
  l2: 0.0001
  clip_norm: 1
  plateau_patience: 5
  plateau_factor: 0.5
  stopping_patience: 10
