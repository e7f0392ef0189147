"""The two-stage network in torch. Predicting never imports it."""
