"""What a comparison of two visits says: why it is refused, and what to bear in mind. `visit` is earlier or later."""

from tumordet.core.messages import Wording


class Refusal(Wording):
    NOT_READ = "the {visit} scan was not read as an MRI of a head, so it cannot be compared"
    NO_GEOMETRY = (
        "the {visit} scan is not a volume whose size and place in the patient can be trusted, and a comparison needs "
        "both; give the DICOM series, or a file that keeps its geometry"
    )
    UNTRUE_GEOMETRY = "the {visit} scan cannot be compared, since its geometry cannot be trusted. {why}"
    NO_OUTLINES = "the {visit} scan's tumour has no outline, so it cannot be measured; use a model that draws outlines"
    OTHER_SEQUENCES = (
        "the earlier scan is {earlier} and the later is {later}; a tumour's size differs between sequences, "
        "so give the same one twice"
    )
    OTHER_IDS = "the scans have different patient IDs; if they are one person's, anonymised apart, use --ignore-headers"
    WRONG_ORDER = (
        "the scan given as the later is dated {days} days before the other; swap them, or use --ignore-headers"
    )
    NOT_REGISTERED = "registration failed: no rigid movement brings the two heads together"
    LITTLE_OVERLAP = "registration failed: the scans have only {percent}% of the head in common"
    OTHER_ANATOMY = (
        "the anatomy differs after registration (agreement {agreement:.2f}, where one person's scans reach {needed}): "
        "these are different patients, or one scan is mirrored, wrongly scaled or badly blurred"
    )


class Caveat(Wording):
    NO_DETAIL = "The scans show no fine anatomy, so only the heads' outlines say that this is one patient."
    OTHER_THICKNESS = (
        "The slices are {earlier:.1f} mm apart in the earlier scan and {later:.1f} mm in the later, "
        "so sizes may differ by more than the noise floor for that reason alone."
    )
    INDETERMINATE = "The {visit} scan's answer is indeterminate, and needs expert review."
    OF_SCAN = "In the {visit} scan: {note}"
    OF_BOTH = "In both scans: {note}"


class Remark(Wording):
    """On one lesion. `visit` is the scan that cannot vouch for it."""

    OUT_OF_VIEW = "the {visit} scan does not cover this place"
    PARTLY_OUT_OF_VIEW = "the {visit} scan covers only part of it"
    SET_ASIDE = "the {visit} scan has a faint finding here, which was set aside"
    UNSURE_THERE = "the {visit} scan is indeterminate here"
    TOO_THIN = "it is thinner than the {visit} scan's slices, which could miss it"
    AT_EDGE = "it reaches the end of the {visit} scan, and may be larger"
