"""Guan et al.'s two-stage detector. Only `network` needs torch; its recipe is in `training/two_stage`."""
