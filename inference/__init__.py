"""Predicting many scans: jobs, resuming, shards and output folders."""
