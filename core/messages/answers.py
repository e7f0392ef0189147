"""Notes on an answer, and why a model could not be used."""

from tumordet.core.messages import Wording


class AnswerNote(Wording):
    IN_DOUBT = "In doubt: {cause}."
    NOT_A_HEAD = "this does not look like an MRI of a head"
    NEAR_THRESHOLD = "its score of {score:.2f} lies between even odds and the threshold of {threshold:g}"
    SET_ASIDE_HERE = "a possible lesion here is too faint to report"
    SET_ASIDE = "Possible lesions that are too faint to report, and are in no mask: {count}."
    UNJUDGED = "{count} of the {read} slices that were read could not be judged: {cause}."
    NOTHING_TO_READ = "The scan is blank."
    NOT_CLEARED = "Nothing was found, but the scan is not cleared. {doubt}"
    GAPS = "The series has gaps: sizes are rough, and other lesions may lie in them."
    OTHER_SEQUENCE = "This is {sequence}, not contrast T1: findings get no type, and their absence means little."
    NOT_CALIBRATED = (
        "This model is not calibrated for volumes, so its confidence is at most moderate; see `tumordet calibrate`."
    )
    NO_TUMOUR_FREE = (
        "This model was trained without tumour-free scans, so it cannot tell whether there is a tumour."
        " If there is one, its findings show where and of which type."
    )
    TUNED_WITHOUT_TUMOUR_FREE = (
        "This model was fine-tuned without tumour-free scans, so its confidence is at most moderate."
    )


class ModelError(Wording):
    SEVERAL = "holds several models; choose one of {folders}"
    NO_MANIFEST = "not a model folder: it has no {manifest}"
    UNREADABLE = "cannot be read ({reason})"
    INVALID = "damaged, or from a later tumordet ({cause})"
    CHECKSUM = "damaged: its checksum is not the one in {manifest}"
    UNKNOWN_KIND = "no installed package reads models of kind {kind!r}"
    RESULTS_CHANGED = "missing, or changed since it was written ({cause})"
