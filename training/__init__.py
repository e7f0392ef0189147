"""What training every system shares: the trainer, devices, prepared slices, folds, export and calibration."""
