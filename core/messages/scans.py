"""What the readers have to say about a scan of any format: notes, and reasons why it cannot be cleared."""

from tumordet.core.messages import Wording


class Evidence(Wording):
    """What shows which sequence a scan is. Each follows the words "going by"."""

    DESCRIPTION = "its description"
    FILE_NAME = "its file name"
    IMAGE_TYPE = "its image type"
    SCANNING_SEQUENCE = "its scanning sequence"
    ECHO = "its echo time of {echo:g} ms"
    TIMING = "its timing (TR {repetition:g} ms, TE {echo:g} ms)"
    AND_AGENT = "{evidence} and the contrast agent in its header"
    NONE = "nothing"


class ScanNote(Wording):
    FRAME = "Frame {frame} of {count} was read."
    OTHER_SEQUENCE = "This is {sequence}, not contrast T1, going by {evidence}."
    WIDE_STEP = "The slices are {step:.1f} mm apart, so there are gaps between them."
    NO_ORIENTATION = "The header gives no orientation, so the way up is a guess and no side is reported."
    NO_UNIT = "The header has steps of exactly 1 and no unit. They are taken as mm, so sizes may not be real."
    BARE_ARRAY = (
        "An array has no orientation, so its slices were taken as upright and no side is reported. Arrays from "
        "SimpleITK or nibabel are often upside down: pass the image itself, or the array with its affine."
    )
    PADDING = "Padding of value {value:g} was treated as air."
    ZERO_BACKGROUND = "The background is 0 but some tissue is below 0, as after a z-score, so 0 was treated as air."


class UntrueGeometry(Wording):
    """Notes on why no side or size is taken from a header."""

    DEFAULT_GRID = (
        "The header holds a toolkit's default grid (steps of exactly 1, starting at 0). Its sizes may not be real "
        "and the way up is a guess, so no side or size is reported."
    )
    OPPOSITE_HANDS = (
        "The header's qform and sform are mirror images of each other, so left and right are unknown "
        "and no side or size is reported."
    )
    HEAD_SIZE = (
        "By its header the head is {width:.3g} mm wide, which cannot be true, so no side or size is reported. "
        "Check the header's spacing and its unit."
    )
    STEP = (
        "By its header the slices are {step:.3g} mm apart, which cannot be true of this head, so no side or size "
        "is reported. Check the header's spacing and its unit."
    )
    PROJECTION = "A projection has no depth, so no side or volume is reported."


class Doubt(Wording):
    """Why finding nothing does not clear a scan."""

    OTHER_SEQUENCE = "It is {sequence}, and the model reads contrast T1."
    GAPS = "Part of the series is missing or has gaps, in which a tumour could lie."
    UNTRUE_GEOMETRY = "Its header's geometry cannot be true."
    UNPLACED = "Its slices have no positions in mm, so they are not known to cover a whole head."
    SEVERAL_HEADS = "It shows several heads, as a film sheet or montage does. Give each as a picture of its own."
    SMALL_HEAD = "What it shows is only {length:.0f} mm long, which is too small for a head."
    WRAPPED = "Its values wrapped round when they were stored in eight bits. Export it again from the original."
    SLAB = "It covers only part of the head."


class NotMri(Wording):
    """Why no answer is given at all."""

    COLOURS = "This is a colour picture, not an MRI: an MRI is grey, or tinted in one colour."
    MOSAIC = "This is a mosaic, with several slices in one image. Convert it to a volume first, as dcm2niix does."
