"""Pooja et al.: a fuzzy c-means mask, a four-block CNN and Grad-CAM."""
