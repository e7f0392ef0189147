"""What can be wrong with a labelled set, and notes on how one was read."""

from tumordet.core.messages import Wording


class Sets(Wording):
    """A data folder as a whole."""

    MISSING = "no such file or folder"
    NO_LABELS = (
        "no labels found: expected Figshare .mat files, a CSV manifest, annotations from COCO, VIA, LabelMe, "
        "Pascal VOC, CVAT or YOLO, masks named after their scans, or a folder for each class"
    )
    TOO_MANY_SCANS = "too large: the data are over the limit of {limit:,} scans"
    AND_MORE = "{cause} (and {count} more; `tumordet audit` lists them)"
    MIXED_FOLDS = "a scan[, {name},] is in {part!r}, where other folds are numbers"
    BAD_CVIND = "cvind must hold whole numbers from 1"
    ANNOTATIONS_NOT_READ = (
        "holds annotations in a format that is not read; export them as COCO, Pascal VOC or masks, "
        "or list the file under `ignore` in tumordet.yaml"
    )
    FILES_NOT_READ = "Files that may hold labels were not read ({count:,})[: {names}]. `tumordet audit` lists them."
    NO_CONTRAST_CHANNEL = "none of its channels ({channels}) is named as contrast T1; set `channel` in tumordet.yaml"
    NO_SUCH_CHANNEL = "has no channel {wanted!r}; its channels are {channels}"
    CHANNEL_MISSING = "this case has no file for channel {channel}"
    UNNAMED_CHANNELS = "holds {count} volumes; set `channel` in tumordet.yaml to the number of the contrast T1, from 0"
    SERIES_MISSING = "the series it was drawn on is not here"
    DOWNLOAD_FAILED = "{name} {why}; download the set in a browser from {url}, and give that zip as --data"
    REFUSED = "was refused (HTTP {status})"
    UNREACHABLE = "could not be reached"
    WRONG_CHECKSUM = "came with the wrong checksum"


class SetOptions(Wording):
    """The user's tumordet.yaml."""

    NOT_KEYS = "must hold lines of `key: value`, with the keys {keys}"
    UNKNOWN_KEY = "{key} is not one of its keys, which are {keys}"
    KEY_TWICE = "{key} is given twice"
    NEEDS_TEXT = "{key} needs one value"
    NEEDS_LIST = "{key} needs a list of values"
    NEEDS_CLASSES = "classes needs a line of `name in the set: class` for each, and the class cannot be blank"
    PATH_OUTSIDE = "its path leads out of this folder; to follow it, give this file itself as the data"
    MATCHES_NOTHING = "{key} lists {value!r}, which matches nothing in the set"


class LabelFiles(Wording):
    """Any file of labels."""

    TOO_LARGE = "is over the limit of {megabytes} MB for a file of labels"
    UNREADABLE = "cannot be read: {why}"
    NOT_TEXT = "is not text; save it as UTF-8"
    NOT_VALID = "is not valid {format}[: {detail}]"
    MALFORMED = "is not laid out as the format has it[ ({detail})]"
    KEY_MISSING = "{key} is missing"
    NO_FILE_NAMED = "no file is named"
    FILE_MISSING = "{name} is not in {folder}"
    FILE_AMBIGUOUS = "{name} could be {one} or {other}; write its folder too"
    LABELLED_TWICE = "{name} is also labelled in {other}; keep one, or give one file as the data"
    BOX_OF_NO_TUMOR = (
        "the class {name!r} reads as no tumour, but it is drawn like a lesion; say what it means in tumordet.yaml, "
        "under `classes`, with `{name}: tumor` or `{name}: no_tumor`"
    )
    SHAPE_OF_ANATOMY = (
        "the class {name!r} does not read as a tumour; say what it means in tumordet.yaml, "
        "under `classes`, with `{name}: ignore` or `{name}: tumor`"
    )
    SEVERAL_CLASSES = "has more than one class: {classes}"
    UNKNOWN_SHAPE = "{shape!r} is not one of {tool}'s shapes"
    ID_TWICE = "two {records} have the id {id}"
    NO_SUCH_ID = "no {record} has the id {id}"
    COCO_BOX = "bbox needs four numbers: x, y, width and height"
    YOLO_COMMA = "has a comma; YOLO's numbers have decimal points, and spaces between them"
    YOLO_UNKNOWN_CLASS = "class {number:g} is not among the {count} names"
    YOLO_UNNAMED_CLASS = "class {number:g} has no name; add a data.yaml with names, or a classes.txt"
    YOLO_COUNT = "has {count} numbers after the class; a box has 4, and a polygon 3 or more pairs"
    YOLO_RANGE = "coordinates must be fractions of the picture's size, from 0 to 1"
    NO_PICTURE = "holds labels, but no picture has its name"


class Manifests(Wording):
    NO_HEADER = "has no header with a path column and a label, mask or box column"
    COLUMN_TWICE = "two columns are headed {heading}"
    PLACE_NOT_READ = (
        "the column {heading} seems to place the lesion, but is not read; give a `box` column of x0 y0 x1 y1, "
        "the columns xmin, ymin, xmax and ymax, or a `mask` column, or else rename it"
    )
    TOO_MANY_CELLS = "has {cells} cells under {headings} headings; quote a cell that holds the separator"
    CELL_OVER_LINES = "a cell runs over several lines; is a quotation mark unclosed?"
    BAD_BOX = "the box {text!r} is not four numbers, x0 y0 x1 y1"
    BAD_SLICE = "the slice {text!r} is not a whole number from 0"
    BAD_FOLD = "the fold {text!r} is not a whole number, nor train, val or test"
    ROUNDED_PATIENT = "a spreadsheet has rounded the patient[ to {text}]; format that column as text"
    NUMBER_AS_LABEL = (
        "the label {text} is a number; write the class's name or no_tumor, or name it under `classes` in tumordet.yaml"
    )
    BOX_OF_NO_TUMOR = (
        "the label {text!r} reads as no tumour, but there is a box; remove the box, "
        "or say what the label means under `classes` in tumordet.yaml"
    )
    ROWS_DISAGREE = "an earlier row gives {name} another patient or fold"
    CITED = "[{source}: ]{cause}"


class Shapes(Wording):
    NOT_A_NUMBER = "a coordinate is not a number, or is far too large"
    NO_AREA = "the box has no area: it is {width:g} wide and {height:g} high"
    TOO_FEW_CORNERS = "an outline needs three or more pairs of x and y, and this has {count} numbers"
    UNEVEN_CORNERS = "the outline has {xs} values of x and {ys} of y"
    OTHER_SIZE = "the picture is {actual}, not {listed} as listed"
    RUNS_OTHER_SIZE = "the mask has the size {size}, and the picture {picture}"
    RUNS_DO_NOT_ADD_UP = "the mask's run lengths do not add up to its size"
    OUTSIDE = "the shape covers no pixel of the picture, which is {columns} x {rows}"
    NO_SUCH_SLICE = "there is no slice {index}: the scan has {count}, counted from 0"
    WHICH_SLICE = "the scan has {count} slices; say which one the shape is on"
    BOTH_LABELS = "labelled both no_tumor and {label}"


class Masks(Wording):
    NO_SCAN = "is a mask, but no scan has its name"
    SEVERAL_SCANS = "could be the mask of {one} or {other}; pair them in a manifest"
    SEVERAL_SOURCES = "outlines the same scan as {other}; list one of their folders under `ignore` in tumordet.yaml"
    EMPTY = "the label is {label}, but the mask is empty"
    NOT_EMPTY = "the label is no_tumor, but the mask is not empty"
    WHICH_SLICE = "the mask is one slice and the scan has {count}; say which slice"
    COVERS_CORNERS = "the mask covers every corner; the tumour must be bright, on black"
    TRANSPARENT_HOLE = "the mask is black with a transparent part; save the tumour bright on black, or on transparent"
    DOES_NOT_FIT = "the mask does not fit {scan}: {cause}"
    OTHER_SIZE = "it is {mask}, and the scan {scan}"
    ELSEWHERE = "it lies elsewhere in patient space, as when a mask is saved without its scan's affine"
    NOT_PLACED = "its header does not place it in the patient"
    SCAN_NOT_PLACED = "the scan's header does not place it in the patient"
    OTHER_IMAGES = "it was drawn on other images"
    NOT_A_MASK = "is a DICOM image, where a mask must be a DICOM SEG or RTSTRUCT"
    NO_TUMOR_SEGMENT = (
        "none of its segments[ ({names})] is a tumour; name those that are as `tumor_labels` in tumordet.yaml"
    )
    UNCLEAR_SEGMENTS = (
        "it also outlines normal anatomy, so it is unclear whether some segments[ ({names})] are tumour; "
        "name those that are as `tumor_labels` in tumordet.yaml"
    )
    UNLISTED_VALUE = "holds the value {value}, which {table} does not list"
    BLENDED = "its values are blended, so its labels cannot be told apart; save it without smoothing, as PNG or NIfTI"


class SetNotes(Wording):
    """Choices that were made in reading a set, for the audit."""

    OPTIONS = "The choices in {name} were applied."
    CHANNEL = "Read channel {channel} of {channels}."
    COUNTED = "Counted as tumour in the masks: {name}."
    LEFT_OUT = "Not counted as tumour in the masks: {name}."
    SPLIT = "Took the split from {name}."
