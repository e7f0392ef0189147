"""The two-stage detector's recipe: sampling, augmentation and losses."""
