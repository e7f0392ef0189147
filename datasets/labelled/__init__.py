"""Labelled sets in the layouts that people have them."""
