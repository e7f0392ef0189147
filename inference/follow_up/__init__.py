"""Comparing two visits of one patient: which lesions are new, gone or changed, and by how much."""

from tumordet.inference.follow_up.comparison import compare
from tumordet.inference.follow_up.files import compare_scans, follow_up_files
from tumordet.reporting.follow_up.results import FollowUp, NoiseFloor

__all__ = ["FollowUp", "NoiseFloor", "compare", "compare_scans", "follow_up_files"]
