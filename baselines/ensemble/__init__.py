"""Pal et al.: ResNet50 and EfficientNet-B0 under one head, fine-tuned in two phases."""
