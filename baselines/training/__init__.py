"""What training the baselines shares. Predicting never imports this."""
