# Intuitionistic fuzzy c-means, texture features and an extreme learning machine. docs/baselines.md has every key.
name: fuzzy-elm
kind: fuzzy-elm
size: 224
holdout: 0.08

keep_from: 0.1
learner: {kind: elm}
