"""The sequence that a volume's file name states, as in `sub-01_FLAIR.nii.gz` or `a_t1_pre.nrrd`."""

import re

from tumordet.core.messages import Message
from tumordet.core.messages.scans import Evidence
from tumordet.datasets.sequences import SAYS_CONTRAST, SAYS_T1, UNKNOWN, Protocol, classify

_SUFFIX = re.compile(r"(?i)\.(?:nii(?:\.gz)?|nrrd|nhdr|mha|mhd)$")
# BIDS entities that name a person, a visit or a space, and the image that this one was registered to.
_NOT_THIS_IMAGE = re.compile(r"(?i)(?<![a-z])(?:(?:sub|ses|space)-[a-z0-9]+|(?:to|in)[-_ ]t[12][a-z]*)")
_ONLY_AT_THE_END = ("pd", "loc", "sub", "pha", "ph", "phase", "diff", "trace", "survey")  # they name other things too
_BEFORE_T1 = re.compile(r"(?i)pre(?:contrast|gad|gd)?")


def sequence_of_file(file_name: str, comment: bytes) -> tuple[str, Message]:
    """The sequence and the evidence for it, from the name and from the echo time in dcm2niix's header comment."""
    echo = re.search(rb"TE=(\d+(?:\.\d+)?(?:e\+\d+)?)", comment)
    sequence, evidence = classify(Protocol(_telling_part(file_name), echo=float(echo[1]) if echo else 0))
    return sequence, Evidence.FILE_NAME() if evidence.kind is Evidence.DESCRIPTION else evidence


def _telling_part(file_name: str) -> str:
    """The name from its last word that states a sequence. What stands before that is mostly the patient's."""
    parts = re.split(r"[_. ]+|-(?=\w)", _NOT_THIS_IMAGE.sub("", _SUFFIX.sub("", file_name)).strip("_. "))
    for at in reversed(range(len(parts))):
        word = parts[at].lower()
        if classify(Protocol(parts[at]))[0] == UNKNOWN or (word in _ONLY_AT_THE_END and at < len(parts) - 1):
            continue
        if SAYS_T1.search(word) and SAYS_CONTRAST.search(word):  # `t1c_pre` is from before an operation
            return " ".join(part for part in parts[at:] if not _BEFORE_T1.fullmatch(part) and part != "native")
        before = parts[at - 1] if at else ""
        belongs = SAYS_T1.search(before.lower()) if word == "flair" else _BEFORE_T1.fullmatch(before)
        return " ".join(parts[at - bool(belongs) :])
    return ""
