"""Scans and labelled sets in: readers, geometry and folds."""
