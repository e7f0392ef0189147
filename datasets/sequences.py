"""Telling MR sequences apart by what headers say. The model is for T1 after a contrast agent."""

import re
from dataclasses import dataclass

CONTRAST_T1, T1, PLAIN_T1, UNKNOWN = "contrast T1", "T1", "T1 without contrast", "unknown sequence"
LOCALIZER, FLAIR, DWI, T2 = "localizer", "FLAIR", "DWI", "T2"
PREFERENCE = (CONTRAST_T1, T1, UNKNOWN, PLAIN_T1)  # T1: the headers do not say whether an agent was given
LONG_ECHO, LONG_REPETITION, FLAIR_INVERSION = 60, 1500, 1500  # ms


def _words(pattern: str) -> re.Pattern[str]:
    """Matches between anything but letters, so that `t1_post` and `3DT1` hold `t1`, and `t10` does not."""
    return re.compile(rf"(?:(?<![a-z])|(?<=[23]d))(?:{pattern})(?![a-z])(?!(?<=t[12])\d)")


# The first that matches wins. These outrank a mention of T1, as in "T1 perfusion".
NAMED = {
    LOCALIZER: _words(r"locali[sz]er|loc|(?:aa)?(?:head)?scout|survey|3.?pl(?:ane)?|calibration"),
    DWI: _words(r"[de]?dwi|dti|[de]?adc|diff(?:usion)?|tracew?"),
    "SWI": _words(r"swip?|swan"),
    "perfusion": _words(r"perf(?:usion)?|pwi|dsc|p?c?asl"),
    "angiography": _words(r"tof|mra|mrv|angio\w*"),
    "fMRI": _words(r"bold|fmri"),
}
SAYS_T1 = _words(r"[se]?t1(?:wi?|c|ce|n|gd|post|pre|flair|fs|t?se|[tf]fe)?|mp.?rage|mpr|f?spgr|bravo|tfl|vibe")
NAMED_UNLESS_T1 = {
    FLAIR: _words(r"(?:t2)?flair|t2f|dark.?fluid"),
    T2: _words(r"[se]?t2(?:wi?|star|fs|[tf]?se)?|ciss|fiesta|stir"),
    "proton density": _words(r"pdw?"),
}
SAYS_PLAIN = _words(
    r"(?:t1)?pre(?:contrast|gd|gad)?|t1n|nativ|(?:non?|without|w/?o|sans|ohne).?(?:contrast|gd|gad|km)?"
)
SAYS_CONTRAST = re.compile(
    _words(r"(?:t1)?post(?:contrast|gd|gad)?|t1(?:c|ce|gd)|gd|gad\w*|contrast|ce|km|mdc").pattern
    + r"|\+ ?c(?![a-z])|(?<![a-z])c\+"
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
    text = protocol.description.lower()
    weighting, evidence = _weighting(protocol, text)
    if weighting not in (T1, UNKNOWN):
        return weighting, evidence
    if weighting == UNKNOWN:
        return UNKNOWN, "headers that name no sequence"
    # Scanners copy the agent into every series of a study, so a description that denies it counts for more.
    if SAYS_PLAIN.search(text) and not re.search(r"post|\+", text):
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
    named = NAMED if SAYS_T1.search(text) and not re.search(r"t2", text) else NAMED | NAMED_UNLESS_T1
    for name, pattern in named.items():
        if pattern.search(text):
            return name, "its description"
    if protocol.echo >= LONG_ECHO:
        return FLAIR if protocol.inversion >= FLAIR_INVERSION else T2, f"its echo time of {protocol.echo:g} ms"
    if SAYS_T1.search(text):
        return T1, "its description"
    for value, name in (("T1", T1), ("T2", T2), ("FLUID_ATTENUATED", FLAIR), ("PROTON_DENSITY", "proton density")):
        if value in protocol.image_type:
            return name, "its image type"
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
    """For NIfTI, with the evidence: the name's last word, as in BIDS and BraTS, and the echo time of dcm2niix."""
    echo = re.search(rb"TE=(\d+(?:\.\d+)?)", comment)
    last_word = re.split(r"[-_. ]", stem)[-1]
    sequence, evidence = classify(Protocol(last_word, echo=float(echo[1]) if echo else 0))
    return other_than_contrast_t1(sequence), evidence.replace("its description", "its file name")
