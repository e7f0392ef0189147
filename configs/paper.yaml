# Guan et al.'s settings, on the same code. Its edges and missing equations are our substitutions (docs/papers.md).
name: paper
kind: two-stage

network: {activation: swish, top_down: false, pooling: max, grow: 1.0, dropout: 0.5}
proposals: {edges: image, ranked: 1000, kept: 10}
boxes: {proposed: 26, jittered: 6, objectness: bands, positive_from: 0.7, negative_band: [0.1, 0.5]}
augment: {turn: 0, zoom: 0, right_angles: 1, appearance: 0, stripped: 0, unchanged: 0}
mix: {tumour_free: 0.14, mirrored: 0, healed: 0, pasted: 0, transplanted: 0, not_heads: 0, patient_weight: 1, by_person: 0}

training:
  epochs: 20
  batch: 16
  optimizer: adagrad
  learning_rate: 0.003
  schedule: constant
  weight_decay: 0
