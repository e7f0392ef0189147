"""Metrics as terminal tables, plots and HTML pages."""
