"""What the files in an output folder are called."""

import os
import re
from pathlib import Path

from tumordet.reporting.wording import printable

JOURNAL = ".tumordet-journal"
PNG, TIFF, NIFTI, NRRD, METAIMAGE = ".png", ".tif", ".nii.gz", ".nrrd", ".mha"
MASK_FORMATS = (PNG, TIFF, NIFTI, NRRD, METAIMAGE)
MASK, LABELS = ".mask", ".labels"  # each is followed by one of those formats
CONVERTED = ".converted"  # a DICOM series as NIfTI; its mask and label map have this before their own endings
SEG, SR, RTSTRUCT = ".seg.dcm", ".sr.dcm", ".rtstruct.dcm"
OVERLAY, HEAT, STAGES, REPORT = ".overlay.png", ".heat.png", ".stages.png", ".report.pdf"

# Each output's ending, and its key in a result's `files`.
KINDS = {
    OVERLAY: "overlay",
    **{MASK + ending: "mask" for ending in MASK_FORMATS},
    **{LABELS + ending: "labels" for ending in MASK_FORMATS},
    SEG: "mask",
    SR: "measurements",
    RTSTRUCT: "rtstruct",
    CONVERTED + NIFTI: "nifti_image",
    CONVERTED + MASK + NIFTI: "nifti_mask",
    CONVERTED + LABELS + NIFTI: "nifti_labels",
    HEAT: "heat",
    STAGES: "stages",
    REPORT: "report",
}
LONGEST_NAME = 200  # bytes, which leaves room for an ending within the usual 255
INPUT_ENDING = re.compile(r"(\.(png|jpe?g|tiff?|bmp|mat|dcm|zip|nii|nrrd|nhdr|mha|mhd)(\.gz)?)$", re.IGNORECASE)


def stem_for(name: str) -> str:
    """An input's name as a relative path that stays inside the folder and that any file system takes."""
    parts = (re.sub(r'[<>:"|?*\\]', "_", printable(part)).strip(". ") for part in INPUT_ENDING.sub("", name).split("/"))
    return "/".join(part.encode()[:LONGEST_NAME].decode(errors="ignore") for part in parts if part) or "scan"


def is_taken(folder: Path, stem: str) -> bool:
    return any(os.path.lexists(f"{folder}/{stem}{ending}") for ending in KINDS)


def is_output(path: Path) -> bool:
    """Whether a file is named like an output and lies in an output folder, of this run or another."""
    return path.name.endswith(tuple(KINDS)) and any((parent / JOURNAL).exists() for parent in path.absolute().parents)
