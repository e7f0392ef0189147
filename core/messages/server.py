"""What the server says of a store, an upload, a review or a comparison."""

from tumordet.core.messages import Wording


class Storing(Wording):
    NOT_A_STORE = "not a case store: it holds other files and no {database}; choose an empty folder"
    IN_USE = "in use by another server"
    DAMAGED = "damaged ({cause})"
    EMPTIED = "damaged: it holds pixels, but {database} is empty"
    NEWER = "the store has format {found}, and this tumordet reads up to {known}; upgrade tumordet"
    NO_CASE = "there is no such case"
    NO_SCAN = "the case has no such scan"
    NO_SLICE = "the scan has no such slice"
    STILL_READING = "the model is still reading this case"
    MODEL_FAILED = "the model could not read this case ({fault})"
    STALE_REVIEW = "the review has changed since you opened it; open the case again"
    NOTHING_REVIEWED = "no slice has been reviewed yet, so there is nothing to export"
    OTHER_MODEL = "No heat map: this case was read by model {digest}, which is not the one loaded"
    QUEUE_FULL = "the queue is full ({places} uploads); try again shortly"


class Uploading(Wording):
    TOO_MANY_SCANS = "more than the limit of {limit} scans in one case"
    TOO_MANY_VOXELS = "more than the limit of {limit:,} voxels in one case"
    TOO_MUCH_UNPACKED = "the zips unpack to over the limit of {gigabytes:g} GB"
    SEVERAL_PATIENTS = "the files are of more than one patient; upload each patient's by themselves"
    NO_SCANS = "the upload holds only masks or earlier outputs, and no scan"
    NOTHING_READ = "{causes}"


class Reviewing(Wording):
    NO_SCAN = "the case has no scan {scan} that was read"
    NO_SLICE = "scan {scan} has no slice {slice}"
    NO_FINDING = "slice {slice} of scan {scan} has no finding {finding}"
    NO_LESION = "scan {scan} has no lesion {lesion} that takes this"
    UNKNOWN_LABEL = "a label must be one of {labels}"
    SEVERAL_VERDICTS = "finding {finding} on slice {slice} of scan {scan} has several verdicts"
    REPEATED = "a lesion has several entries in `lesions`, or several outlines on one slice"
    BOX_OUTSIDE = "a box must be at least a pixel a side, and inside its {width} x {height} slice"
    OUTLINE_UNFIT = "an outline must be a mask of its {width} x {height} slice"
    NOT_FREE = "slice {slice} of scan {scan} cannot be tumour-free: it has a box, an outline or a finding not rejected"
    NOT_CLEAR = "scan {scan} cannot be cleared: it has a lesion that is not rejected"
    NOTE_TOO_LONG = "the note was also changed elsewhere, and the two together are over {limit} characters"


class Comparing(Wording):
    SAME_SCAN = "choose two different cases to compare"
    NO_VOLUME = "the {which} case holds no volume"
    SEVERAL_VOLUMES = "the {which} case holds several volumes; choose one with `{which}_scan`"
    ONLY_A_BOX = "lesion {number} of the {which} case has a box but no outline; reject it, and paint the lesion"
    OTHER_PATIENT = "the two cases have different patient IDs, so they are not compared"
    REVIEWED = "The {which} scan's lesions are the reader's."
    NOT_REVIEWED = "The {which} scan's review is not complete."
    OTHER_MODELS = "The two cases were read by different models, so sizes may differ for that reason alone."
