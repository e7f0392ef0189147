"""What the names of classes, folders and files mean, however they are spelt."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from tumordet.datasets.formats.matlab import FIGSHARE_CLASSES
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED

TYPES = tuple(FIGSHARE_CLASSES.values())
TRAIN, VALIDATION, TEST = "train", "val", "test"

_TUMOR = re.compile(r"(?<=.)tumou?rs?$")
_FILLER = {"brain", "tumor", "tumour", "tumors", "tumours"}
_CONTENTS = {"dicom", "images", "mri", "patients", "pictures", "scans", "slices", "volumes"}  # as in `healthy_scans`
_CLASSES = (
    dict.fromkeys(("no", "non", "not", "free", "without", "tumorfree", "tumourfree", "no_found"), NO_TUMOR)
    | dict.fromkeys(("healthy", "normal", "negative", "negatives", "control", "controls", "false"), NO_TUMOR)
    | dict.fromkeys(("", "yes", "with", "positive", "positives", "abnormal", "lesion", "true"), UNTYPED)
    | {name + plural: name for name in TYPES for plural in ("", "s")}
    | {"pituitary_adenoma": "pituitary", "menin": "meningioma"}
)
_NO_CLASS = {"unlabelled", "unlabeled", "unknown", "indeterminate", "unsure", "pred", "todo", "n_a", "na", "nan"}
_NO_CLASS |= {"none", "null"}  # how programs write a missing value, so not taken as "no tumour"
# "No" alone may stand for "number", "control" for a follow-up, and "normal" at the end for "normalised".
_TUMOR_FREE_NAME = re.compile(
    r"^normal(?![a-z])|(?<![a-z])(?<!not )(?<!non )(?:healthy|non? ?tumou?r|tumou?r ?free)(?![a-z])"
)
_PARTS = {
    TRAIN: re.compile(r"train(ing)?(set)?\d*"),
    VALIDATION: re.compile(r"(val|valid|validation|dev)(set)?\d*"),
    TEST: re.compile(r"(test(ing)?|holdout)(set)?\d*"),
}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def class_name(text: str) -> str | None:
    """`Glioma` and `glioma_tumor` are `glioma`; `No Tumor` is NO_TUMOR. None for text that says "not labelled"."""
    parts = [word for word in words(text) if word not in _CONTENTS] or words(text)
    if not parts or "_".join(parts) in _NO_CLASS:
        return None
    name = "_".join(_TUMOR.sub("", word) for word in parts if word not in _FILLER)
    return _CLASSES.get(name, name)


def known_class(text: str) -> str | None:
    """`class_name`, for names that can mean nothing but a class."""
    name = class_name(text)
    is_title = name == UNTYPED and "brain" in words(text)  # `brain_tumor` is what whole sets are called
    return name if name in (*TYPES, NO_TUMOR, UNTYPED) and not is_title else None


def says_tumor_free(name: str) -> bool:
    """Whether a file's own name says so, as `healthy_01.nii.gz` and `normal12.png` do."""
    return bool(_TUMOR_FREE_NAME.search(" ".join(words(stem(name)))))


def class_order(labels: Iterable[str]) -> list[str]:
    """The tumour types among `labels`: Figshare's in its order, then the others alphabetically."""
    types = set(labels) - {NO_TUMOR, UNTYPED}
    return [name for name in TYPES if name in types] + sorted(types - set(TYPES)) or [UNTYPED]


def part_name(text: str) -> str | None:
    """TRAIN, VALIDATION or TEST, where the text names exactly one of them."""
    named = {part for part, pattern in _PARTS.items() if any(map(pattern.fullmatch, words(text)))}
    return named.pop() if len(named) == 1 else None


def part_of(name: str) -> str | None:
    """The part that the nearest of a file's folders names."""
    return next(filter(None, map(part_name, reversed(PurePosixPath(name).parts[:-1]))), None)


def stem(name: str) -> str:
    """The file's name without its folders or extension, `.nii.gz` being one extension."""
    return PurePosixPath(re.sub(r"\.gz$", "", name, flags=re.IGNORECASE)).stem
