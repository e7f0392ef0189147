"""Metrics and plots, from results and labels alone."""
