"""What file names say about which mask belongs to which scan, and whose scan it is."""

import re
from pathlib import PurePosixPath

from tumordet.datasets.formats.identify import SUFFIXES
from tumordet.datasets.labelled.names import known_class, part_name, stem, words

PICTURES = SUFFIXES["picture"]
VOLUMES = (*SUFFIXES["nifti"], *SUFFIXES["itk"])
MASKS = (*PICTURES, *VOLUMES, *SUFFIXES["numpy"])

_VOC_MASKS = r"segmentation(?:class|object)[a-z]*"
_MASK = (
    rf"{_VOC_MASKS}|masks?|d?segs?|probseg|segmentations?|labels?(?:t[rs])?|annotations?|gt|ground[ _-]?truths?|truth"
)
_IMAGE = r"(?:jpeg|png)?images?(?:t[rs])?|imgs?|imaging|scans?|volumes?|pictures?|mri|dicom"
_CONTRAST_T1 = (
    r"t1w?[ _+-]{0,3}(?:post[ _-]?(?:contrast|gd|gad)|ce|c|gd|gado?|km|post|contrast)"
    r"|(?:ce|c|gd|post|(?:post[ _-]?)?contrast(?:[ _-]enhanced)?)[ _-]?t1w?|ce-gad\w*_t1w"
)
_SEQUENCE = rf"{_CONTRAST_T1}|t1[nw]?|t2[wf]?|flair|dwi|adc"


def _word(pattern: str, neighbours: str = "a-z") -> re.Pattern[str]:
    return re.compile(rf"(?<![{neighbours}])(?:{pattern})(?![{neighbours}])", re.IGNORECASE)


_mask, _image, _tumor = _word(_MASK), _word(_IMAGE), _word("tumou?r|lesion")
_contrast_t1, _sequence = _word(_CONTRAST_T1, "a-z0-9"), _word(_SEQUENCE, "a-z0-9")
_hint = _word("rois?|annots?|outlines?|contours?|lesions?|tumou?rs?|gtv|[a-z]+mask")
# nnU-Net's. Elsewhere, as in the Decathlon's `BRATS_001`, such a number has three digits or follows no other.
_CHANNEL = re.compile(r"_(000[0-9])(?=\.[^/]+$)")
_OF_NNUNET = re.compile(r"(^|/)imagest[rs]/|[0-9]_000[0-9]\.(nii|nrrd|mha)", re.IGNORECASE)
_VISIT = re.compile(
    r"(?<=[0-9])[a-z]$|[ _-](?:ses|session|visit|v|tp|week|day)[ _-]?[0-9].*|[ _-](?:pre|post|baseline|follow.?up)\w*$"
    r"|(?<=-[0-9]{5})-[0-9]{3}$",
    re.IGNORECASE,
)


def is_brain_mask(name: str) -> bool:
    return bool(re.search(r"(brain|head|skull)[ _-]?mask", name, re.IGNORECASE))


def is_mask(name: str) -> bool:
    """Decided by the file's name or, failing that, by the nearest folder that is named for masks or for images."""
    if _mask.search(stem(name)):
        return True
    for folder in reversed(PurePosixPath(name).parts[:-1]):
        if _image.search(folder) or _mask.search(folder):
            rest = words(_tumor.sub("", _mask.sub("", folder)))
            return all(part_name(word) or word in ("binary", "png", "nifti") for word in rest)
    return False


def may_be_mask(name: str) -> bool:
    """Whether the file's name ends in a word that masks often have, or its folder holds one. Many scans do too."""
    path = PurePosixPath(name)
    ending = re.split(r"[ _.-]", stem(name))[-1]
    folder = path.parent.name
    return bool(_hint.fullmatch(ending) or _mask.search(folder) or (_hint.search(folder) and not known_class(folder)))


def is_voc_mask(name: str) -> str | None:
    """The folder, such as SegmentationClass, that makes a file a mask of Pascal VOC."""
    return next((part for part in name.split("/")[:-1] if re.fullmatch(_VOC_MASKS, part, re.IGNORECASE)), None)


def channel_in(name: str) -> int | None:
    """The 2 of nnU-Net's `imagesTr/case_0002.nii.gz`."""
    return int(found[1]) if _OF_NNUNET.search(name) and (found := _CHANNEL.search(name)) else None


def _without_channel(name: str) -> str:
    return name if channel_in(name) is None else _CHANNEL.sub("", name)


def is_contrast_t1(name: str) -> bool:
    return bool(_contrast_t1.search(name))


def names_a_sequence(name: str) -> bool:
    return bool(_sequence.search(stem(name)))


def without_roles(text: str) -> str:
    """A file or folder's name without the words that say which file of a case it is."""
    for role in (_sequence, _mask, _image):
        text = role.sub("", text)
    return text.strip(" _-.")


def pair_key(name: str) -> tuple[str, ...]:
    """Equal for a scan and its mask: one text for each folder that tells cases apart, and one for the file."""
    pieces = (*PurePosixPath(name).parts[:-1], _tumor.sub("", stem(_without_channel(name))))
    return tuple(key for piece in pieces if (key := " ".join(words(without_roles(piece)))))


def case_folder(name: str) -> str | None:
    """The outermost folder with a number in its name that is not a part, a class or a sequence."""
    folders = (without_roles(folder) for folder in PurePosixPath(name).parts[:-1])
    return next((f for f in folders if re.search("[0-9]", f) and not part_name(f) and not known_class(f)), None)


def person_in(name: str) -> str | None:
    """The person that a volume's name gives: `gbm01a_t1c.nii.gz` and `gbm01b_t1c.nii.gz` are both `gbm01`."""
    if subject := re.search(r"(?<![a-z])sub-[a-z0-9]+", name, re.IGNORECASE):
        return subject[0]
    case = without_roles(stem(_without_channel(name)))
    is_series = re.match("[0-9]{1,4} [a-z]", stem(name).lower()) and case_folder(name)  # as 3D Slicer names them
    if is_series or not re.search("[0-9]", _VISIT.sub("", f"_{case}")):
        case = case_folder(name) or case or without_roles(PurePosixPath(name).parent.name)
    return _VISIT.sub("", case) or None
