"""Checking a labelled set before training on it."""
