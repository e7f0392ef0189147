"""The noise floor, as benchmarks/noise_floor.py measures it for the bundled model."""

from tumordet.reporting.follow_up.results import NoiseFloor

FLOOR_PERCENT = 15.0  # of the earlier volume
FLOOR_ML = 0.3  # for small lesions, where a few voxels are many percent

NOISE_FLOOR = NoiseFloor(percent=FLOOR_PERCENT, ml=FLOOR_ML)
