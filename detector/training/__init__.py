"""Training, in torch. Predicting never imports it."""
