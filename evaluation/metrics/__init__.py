"""The metrics, each with its confidence interval."""
