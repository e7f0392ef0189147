"""Intuitionistic fuzzy c-means, texture features and an extreme learning machine."""
