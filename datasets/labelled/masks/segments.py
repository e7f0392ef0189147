"""Which of a mask's named segments are tumour."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks
from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.datasets.labelled.names import class_name, words


class Tissue(Enum):
    TUMOR = auto()
    OEDEMA = auto()
    ANATOMY = auto()
    OTHER = auto()  # a cavity, or a volume made for planning a treatment
    UNKNOWN = auto()


def _any_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


_TYPE = _any_word(r"[a-z]{3,}omas?|metastas[ie]s|pituitary(?! gland)|[hl]gg|gbm")
_TUMOR = _any_word(
    r"[a-z]*tumou?r[a-z]*|[a-z]{3,}omas?|gtv[a-z]*|tv|lesions?|mass|neoplasm|cancer|mets?|metastas[ie]s|[hl]gg|gbm"
    r"|[a-z]*enhancing|necro[a-z]+|cyst[a-z]*|core|et|tc|wt|ncr|netc?"
)
_OEDEMA = _any_word(r"[a-z]*edema[a-z]*|ed|snfh|flair hyperintensity")
# These outrank a word for tumour, as in "tumour bed" and "PTV_meningioma".
_NOT_TUMOR = _any_word(
    r"[a-z]?[pci]tv[a-z]*|prv|zgtv[a-z]*|opti?|ring(?! ?enh)|minus|margin|[a-z]*dose|bed|cavity|rc|ha?ematoma"
    r"|normal|healthy|non? ?tumou?r"
)
_DERIVED = re.compile(r"gtv.*\+ ?[0-9]|(brain|body|stem)[ _]*-[ _]*gtv")  # a margin round it, or an organ without it
_ANATOMY = _any_word(
    r"background|bg|ignore|body|external|skin|head|couch[a-z]*|[a-z]*brain|[a-z]*stem|[a-z]*ventricles?|[a-z]*matter"
    r"|csf|[gw]m|cerebr[a-z]+|cerebell[a-z]+|cortex|skull|bones?|eyes?|eyeballs?|globes?|orbits?|lens|retina|cornea"
    r"|optic[a-z]*|nerves?|chiasma?|cochleae?|hippocamp[a-z]+|[a-z]*thalamus|spinal[a-z]*|cord|glands?|lacrimal"
    r"|parotids?|vessels?|arter[a-z]+"
)
_UNNAMED = re.compile(r"(segment|segmentation|label|class|roi|structure|region|mask|foreground|target)? ?[0-9 ]*")


def _spaced(name: str) -> str:
    return " ".join(words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def tissue_of(name: str) -> Tissue:
    text = _spaced(name)
    if _OEDEMA.search(text):
        return Tissue.OEDEMA
    if _NOT_TUMOR.search(text) or _DERIVED.search(name.casefold()):
        return Tissue.OTHER
    if _TUMOR.search(text):
        return Tissue.TUMOR
    return Tissue.ANATOMY if _ANATOMY.search(text) else Tissue.UNKNOWN


def type_in(name: str) -> str:
    """The tumour type that a label's name holds, or UNTYPED."""
    found = _TYPE.search(_spaced(name))
    return (found and class_name(found[0])) or UNTYPED


def tumor_segments(names: Sequence[str], *, with_oedema: bool) -> set[str]:
    """All but normal anatomy. Beside anatomy, a name that is not known could be either, and is refused."""
    tissues = {name: tissue_of(name) for name in names}
    unclear = [
        name
        for name, tissue in tissues.items()
        if tissue is Tissue.UNKNOWN and not _UNNAMED.fullmatch(_spaced(name)) and type_in(name) == UNTYPED
    ]
    anatomy = [name for name in names if tissues[name] is Tissue.ANATOMY]
    if unclear and {_spaced(name) for name in anatomy} - {"background", "bg", "ignore"}:
        raise InputError("", Masks.UNCLEAR_SEGMENTS(names=tuple(unclear)))
    left_out = (Tissue.ANATOMY, Tissue.OTHER) if with_oedema else (Tissue.ANATOMY, Tissue.OTHER, Tissue.OEDEMA)
    return {name for name, tissue in tissues.items() if tissue not in left_out}


def tumor_structures(names: Sequence[str]) -> set[str]:
    """Of a treatment plan's structures, which are mostly organs and aids: those named as tumour, or a lone one."""
    if named := {name for name in names if tissue_of(name) is Tissue.TUMOR}:
        return named
    unknown = [name for name in names if tissue_of(name) is Tissue.UNKNOWN]
    is_lone = len(unknown) == 1 and (len(names) == 1 or _UNNAMED.fullmatch(_spaced(unknown[0])))
    return set(unknown) if is_lone else set()
