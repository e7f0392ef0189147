"""Notes on output files that could not be written as asked."""

from tumordet.core.messages import Wording


class Export(Wording):
    NO_OUTLINE = "The model gives no outline, so no mask is written: an empty one would read as no tumour."
    NO_SEG = "No DICOM SEG or SR is written, as {reason}. The mask is a picture instead."
    NO_RTSTRUCT = "No RTSTRUCT is written, as {reason}."
    NO_NIFTI = "No NIfTI copy is written, as {reason}."
    BLANK_SLICES = "The NIfTI copy has blank slices in place of those that are missing: {count}."
    SHEARED_NIFTI = "The slices are sheared. The NIfTI copy's sform says so, and programs built on ITK may refuse it."


class Unfit(Wording):
    """Why a scan cannot be written in some format. None quotes a header, which could name the patient."""

    NOT_DICOM = "the input is not DICOM"
    UNPLACED = "the source does not place its slices in the patient"
    MISSING_TAGS = "the source has no {keywords}"
    BROKEN_HEADERS = "the source's headers break the standard"
    PART_OF_FILE = "the slices are not all the frames of one multi-frame file"
    SEVERAL_SERIES = "the slices belong to several series"
    OTHER_PIXELS = "the slices that were read are not the source's own frames"
    UNEVEN = "the slices are unevenly spaced, so viewers would show the wrong size"
    GAP_IN_LESION = "slices are missing from a lesion, so viewers would show a smaller volume than was measured"
    SHEARED = "each slice is shifted against the last, so viewers would put the lesions in the wrong place"
