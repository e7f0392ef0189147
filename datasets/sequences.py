"""Telling MR sequences apart by what headers say. The model is for T1 after a contrast agent."""

import re
from dataclasses import dataclass

CONTRAST_T1, T1, PLAIN_T1, UNKNOWN = "contrast T1", "T1", "T1 without contrast", "unknown sequence"
LOCALIZER, FLAIR, DWI, T2 = "localizer", "FLAIR", "DWI", "T2"
PREFERENCE = (CONTRAST_T1, T1, UNKNOWN, PLAIN_T1)  # T1: the headers do not say whether an agent was given
LONG_ECHO, LONG_REPETITION, FLAIR_INVERSION = 60, 1500, 1500  # ms


def _words(pattern: str) -> re.Pattern[str]:
    """Matches a whole word, which may have a plane or `3D` joined to its front."""
    return re.compile(rf"(?<![a-z])(?:ax|sag|cor|tra|d(?<=[23]d))?(?:{pattern})(?![a-z])")


# The first that matches wins. These outrank a mention of T1, as in "T1 perfusion".
NAMED = {
    LOCALIZER: _words(r"locali[sz]er|loc|(?:aa)?(?:head)?scout|survey|3.?pl(?:ane)?|calibration"),
    DWI: _words(r"[de]?dwi|dti|[de]?adc|diff(?:usion)?|tracew?"),
    "SWI": _words(r"swip?|swan"),
    "perfusion": _words(r"perf(?:usion)?|pwi|dsc|p?c?asl"),
    "angiography": _words(r"tof|mra|mrv|angio\w*"),
    "fMRI": _words(r"bold|fmri"),
}
SAYS_T1 = _words(r"[se]?t1(?!\d)[a-z]*|mp.?rage|f?spgr|bravo|tfl|vibe")
SAYS_T2 = _words(r"[se]?t2(?!\d)[a-z]*|ciss|fiesta|stir")
NAMED_UNLESS_T1 = {FLAIR: _words(r"(?:t2)?flair|t2f|dark.?fluid"), T2: SAYS_T2, "proton density": _words(r"pdw?")}
AGENT = r"(?:contrast|gd|gad[a-z]*|km|mdc)"
SAYS_PLAIN = _words(rf"(?:t1)?pre.?{AGENT}?|t1n|native?|(?:non?|sans|ohne).?{AGENT}|(?:without|w/?o)(?:.?{AGENT}|$)")
SAYS_CONTRAST = _words(rf"(?:t1)?(?:post{AGENT}?|{AGENT}|ce|c\+)|t1c|[a-z0-9]*\+ ?c")
# These speak of an operation, or of the whole study, and not of this series.
BESIDE_THE_POINT = _words(
    rf"(?:pre|post).?(?:op[a-z]*|surg[a-z]*|rt)|w(?:ith)?\W*(?:and\W*)?(?:w/?o|without)\W*{AGENT}?|pre\W*(?:and\W*)?post"
)
NO_AGENT = re.compile(r"|no|n|none|n/?a|no contrast|0")


@dataclass(frozen=True)
class Protocol:
    """What headers say of a series. Times are in ms, and 0 where not given."""

    description: str = ""
    image_type: tuple[str, ...] = ()  # with the enhanced header's AcquisitionContrast
    agent: str = ""
    echo: float = 0
    repetition: float = 0
    inversion: float = 0


def classify(protocol: Protocol) -> tuple[str, str]:
    """The sequence, and the evidence for it in words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", protocol.description)  # AxT1Post, t1_post
    text = BESIDE_THE_POINT.sub("", spaced.lower()).strip()
    weighting, evidence = _weighting(protocol, text)
    if weighting != T1:
        return weighting, evidence
    # Scanners copy the agent into every series of a study, so a description that denies it counts for more.
    if SAYS_PLAIN.search(text):
        return PLAIN_T1, "its description"
    if SAYS_CONTRAST.search(text):
        return CONTRAST_T1, "its description"
    if not NO_AGENT.fullmatch(protocol.agent.strip().lower()):
        return CONTRAST_T1, f"{evidence} and the contrast agent in its header"
    return T1, evidence


def _weighting(protocol: Protocol, text: str) -> tuple[str, str]:
    for value, name in (("LOCALIZER", LOCALIZER), ("DIFFUSION", DWI), ("ADC", DWI), ("PERFUSION", "perfusion")):
        if value in protocol.image_type:
            return name, "its image type"
    named = NAMED if SAYS_T1.search(text) and not SAYS_T2.search(text) else NAMED | NAMED_UNLESS_T1
    for name, pattern in named.items():
        if pattern.search(text):
            return name, "its description"
    for value, name in (("T1", T1), ("FLUID_ATTENUATED", FLAIR), ("T2", T2), ("PROTON_DENSITY", "proton density")):
        if value in protocol.image_type:
            return name, "its image type"
    if protocol.echo >= LONG_ECHO:
        return FLAIR if protocol.inversion >= FLAIR_INVERSION else T2, f"its echo time of {protocol.echo:g} ms"
    if SAYS_T1.search(text):
        return T1, "its description"
    if protocol.echo and protocol.repetition:
        timing = f"its timing (TR {protocol.repetition:g} ms, TE {protocol.echo:g} ms)"
        if protocol.echo <= 30 and (protocol.repetition < 1000 or 0 < protocol.inversion < FLAIR_INVERSION):
            return T1, timing
        # MPRAGE has a long TR too and does not always state its TI, but its echo is shorter than a spin echo's.
        if protocol.repetition >= LONG_REPETITION and protocol.echo >= 8 and not protocol.inversion:
            return "proton density", timing
    return UNKNOWN, ""


def other_than_contrast_t1(sequence: str) -> str | None:
    """`Scan.other_sequence`: None unless the headers rule contrast T1 out."""
    return None if sequence in (CONTRAST_T1, T1, UNKNOWN) else sequence


def other_sequence_of_file(stem: str, comment: bytes) -> tuple[str | None, str]:
    """For NIfTI, with the evidence: the end of the name, as in BIDS and BraTS, and the echo time of dcm2niix."""
    echo = re.search(rb"TE=(\d+(?:\.\d+)?(?:e\+\d+)?)", comment)
    *_, before, last = re.split(r"[-_. ]", f" {stem}")
    ending = last if SAYS_T1.search(last.lower()) else f"{before} {last}"
    sequence, evidence = classify(Protocol(ending, echo=float(echo[1]) if echo else 0))
    return other_than_contrast_t1(sequence), evidence.replace("its description", "its file name")
