"""Faster forms of EfficientNet's layers, for training on a CPU."""
