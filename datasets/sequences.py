"""Telling MR sequences apart by what headers say. The model is for T1 after a contrast agent.

The image type decides first, then the physics, and the description only where those leave room.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from tumordet.core.messages import Message
from tumordet.core.messages.scans import Evidence

CONTRAST_T1, T1, PLAIN_T1, UNKNOWN = "contrast T1", "T1", "T1 without contrast", "unknown sequence"
LOCALIZER, FLAIR, DWI, T2, SWI, PROTON_DENSITY = "localizer", "FLAIR", "DWI", "T2", "SWI", "proton density"
PERFUSION, ANGIOGRAPHY, FMRI, ECHO_PLANAR = "perfusion", "angiography", "fMRI", "echo-planar"
MIP, SUBTRACTION, MOSAIC, MAP = "a MIP", "a subtraction", "a mosaic", "a parameter map"
PHASE, COMPLEX, FAT, OPPOSED = "a phase image", "a real or imaginary image", "a fat image", "an opposed-phase image"
PROCESSED = (MIP, SUBTRACTION, MOSAIC, MAP, PHASE, COMPLEX, FAT, OPPOSED)  # these show less of the anatomy than a T2
PREFERENCE = (CONTRAST_T1, T1, UNKNOWN, PLAIN_T1)  # T1: the headers do not say whether an agent was given
LONG_ECHO, SHORT_ECHO, SUSCEPTIBILITY_ECHO = 60, 30, 15  # ms
LONG_REPETITION, SHORT_REPETITION, GRADIENT_REPETITION = 1500, 1000, 100
FLAIR_INVERSION, STIR_INVERSION = 1500, 350

# The values of ImageType, from the standard and from Siemens, GE and Philips. The first that matches wins.
IMAGE_TYPES = {
    MOSAIC: r"MOSAIC",
    LOCALIZER: r"LOCALIZER",
    MIP: r"(?:.*[ _])?(?:MIP|MINIP|MNIP|(?:MIN|MAX)[ _]IP)(?:[ _].*)?|MAXIMUM|MINIMUM|PROJECTION IMAGE|PJN|COLLAPSE",
    SUBTRACTION: r"SUB|SUBTRACT(?:ION|ED)?",
    PHASE: r"P|PHASE(?: MAP)?|P_[A-Z]+|VELOCITY(?: MAP)?",
    COMPLEX: r"R|I|REAL|IMAGINARY",
    FAT: r"F|FAT(?:_FRAC(?:TION)?)?",
    OPPOSED: r"OP|(?:OPP|OUT|OUT_OF)_PHASE",
    DWI: r"DIFFUSION|E?ADC",
    PERFUSION: r"PERFUSION|ASL",
    SWI: r"SWI|SW_M_FFE",
    MAP: r"(?:T1|T2|T2_STAR|R2|B0|B1|FIELD)[ _]MAP",
}
CONTRASTS = {"T1": T1, "FLUID_ATTENUATED": FLAIR, "T2": T2, "PROTON_DENSITY": PROTON_DENSITY, "TOF": ANGIOGRAPHY}


def words(pattern: str) -> re.Pattern[str]:
    """Matches a whole word, which may have a plane or `3D` joined to its front."""
    return re.compile(rf"(?<![a-z])(?:ax|sag|cor|tra|d(?<=[23]d))?(?:{pattern})(?![a-z])")


DIXON = r"(?:m?dixon|ideal|flex)"
# The first that matches wins. These outrank a mention of T1, as in "T1 perfusion".
NAMED = {
    LOCALIZER: words(r"locali[sz]er|loc|(?:aa)?(?:head)?scout|survey|3.?pl(?:ane)?|calibration"),
    MIP: words(r"mips?|m ?in ?ip|m ip|pjn"),
    SUBTRACTION: words(r"sub(?!\W*\d|-)|subtra[ck]\w*|soustraction|sottrazione|sustraccion"),
    PHASE: words(r"pha|ph$|phase (?:images?|map)|(?<!in\W)(?<!of\W)(?<!opp\W)(?<!out\W)phase$"),
    FAT: words(rf"{DIXON}.*\W(?:f|fat)$|^fat(?=:)|fat.?only"),
    OPPOSED: words(rf"{DIXON}.*\W(?:opp?|out)$|(?:opp(?:osed)?|out(?:.?of)?).?phase"),
    MAP: words(r"(?:t1|t2|b0|b1|field).?map(?:ping|s)?"),
    DWI: words(r"[de]?dwi|dti|[de]?adc|diff(?:usion)?|tracew?"),
    SWI: words(r"swip?|swan|mag images"),
    PERFUSION: words(r"perf(?:usion)?|pwi|dsc|p?c?asl"),
    ANGIOGRAPHY: words(r"tof|mra|mrv|angio\w*"),
    FMRI: words(r"bold|fmri"),
}
SAYS_T1 = words(r"[se]?t1(?!\d)[a-z]*|mp.?rage|f?spgr|bravo|tfl|vibe")
SAYS_T2 = words(r"[se]?t2(?!\d)[a-z]*|ciss|fiesta|stir")
NAMED_UNLESS_T1 = {FLAIR: words(r"(?:t2)?flair|t2f|dark.?fluid"), T2: SAYS_T2, PROTON_DENSITY: words(r"pdw?")}
SAYS_DYNAMIC = words(r"d[yi]n(?:ami[a-z]+)?|dce|twist|tricks|multi.?phase")
AGENT = r"(?:[ck]ontrast[a-z]*|gd|gad[a-z]*|km|mdc|cm|cte|inj(?:ection)?|iv|ce|c)"
WITHOUT = (
    r"(?:non?|not|without|w/?o|sans|avant|ohne|vor|senza|prima(?: del)?|sin|sem|antes(?: del?)?|s(?=/)"
    r"|zonder|voor|utan|uden|uten|bez|przed)"
)
SAYS_PLAIN = words(
    rf"(?:t1w?)?pra?e\W?{AGENT}?(?!\W?(?:sat|scan))|t1n|nati(?:ve?|f|ef)|plain|(?:un|non\W?)enhanced|{WITHOUT}\W*{AGENT}"
    rf"|(?:without|w/?o|sans|avant|ohne|vor|senza)$|(?:c|gd|km|mdc) ?-(?! ?[a-z]*\+)(?= |$)|(?<![^ (])- ?c(?!\+)"
)
SAYS_CONTRAST = words(
    r"(?:t1w?)?(?:post(?:contrast|gd|gad[a-z]*|km|mdc)?|[ck]ontrast[a-z]*|gd|gad[a-z]*|km|mdc|ce|c ?\+)"
    r"|t1c|[a-z0-9]*\+ ?c"
)
# These speak of an operation, or of the whole study, and not of this series.
BESIDE_THE_POINT = words(
    rf"(?:pra?e|post).?(?:op[a-z]*|surg[a-z]*|rt)|w(?:ith)?\W*(?:and\W*)?(?:w/?o|without)\W*{AGENT}?|pre\W*(?:and\W*)?post"
    rf"|(?:sans et avec|senza e con|sin y con|ohne und mit)\W*{AGENT}?"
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
    scanning: tuple[str, ...] = ()  # ScanningSequence: SE, IR, GR or EP

    @property
    def text(self) -> str:
        """The description as lower-case words without accents."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self.description)  # AxT1Post, t1_post
        plain = "".join(c for c in unicodedata.normalize("NFKD", spaced.lower()) if not unicodedata.combining(c))
        return BESIDE_THE_POINT.sub("", plain).strip()


def classify(protocol: Protocol) -> tuple[str, Message]:
    """The sequence, and the evidence for it."""
    text = protocol.text
    weighting, evidence = _weighting(protocol, text)
    if weighting != T1:
        return weighting, evidence
    # Scanners copy the agent into every series of a study, so a description that denies it counts for more.
    if SAYS_PLAIN.search(text):
        return PLAIN_T1, Evidence.DESCRIPTION()
    if SAYS_CONTRAST.search(text):
        return CONTRAST_T1, Evidence.DESCRIPTION()
    if not NO_AGENT.fullmatch(protocol.agent.strip().lower()):
        return CONTRAST_T1, Evidence.AND_AGENT(evidence=evidence)
    return T1, evidence


@lru_cache(maxsize=256)
def kind_of_image(image_type: tuple[str, ...]) -> str | None:
    """What the values of ImageType say an image is, where that is not plain anatomy."""
    values = [value.strip().upper() for value in image_type]
    return next((kind for kind, known in IMAGE_TYPES.items() if any(re.fullmatch(known, v) for v in values)), None)


def other_than_contrast_t1(sequence: str) -> str | None:
    """`Scan.other_sequence`: None unless the headers rule contrast T1 out."""
    return None if sequence in (CONTRAST_T1, T1, UNKNOWN) else sequence


def _weighting(protocol: Protocol, text: str) -> tuple[str, Message]:
    if kind := kind_of_image(protocol.image_type):
        return kind, Evidence.IMAGE_TYPE()
    # No timing tells these from a T1, so their names count.
    if named := _first_named(NAMED, text):
        return named, Evidence.DESCRIPTION()
    says_t1 = bool(SAYS_T1.search(text))
    said = None if says_t1 and not SAYS_T2.search(text) else _first_named(NAMED_UNLESS_T1, text)
    said = said or (T1 if says_t1 else None)
    stated = next((name for value, name in CONTRASTS.items() if value in protocol.image_type), None)
    timed, evidence, is_certain = _by_physics(protocol)
    # Where the physics agrees that this is T1, or that it is not, the name is the more exact.
    for name, source in ((stated, Evidence.IMAGE_TYPE), (said, Evidence.DESCRIPTION)):
        if name and not (is_certain and (name == T1) != (timed == T1)):
            return name, source()
    return timed, evidence


def _first_named(patterns: dict[str, re.Pattern[str]], text: str) -> str | None:
    return next((name for name, pattern in patterns.items() if pattern.search(text)), None)


def _by_physics(protocol: Protocol) -> tuple[str, Message, bool]:
    """The weighting by the timing, the evidence, and whether that is enough to overrule a name."""
    echo, repetition, inversion = protocol.echo, protocol.repetition, protocol.inversion
    is_spin_echo = protocol.scanning == ("SE",)
    if echo >= LONG_ECHO:
        return FLAIR if inversion >= FLAIR_INVERSION else T2, Evidence.ECHO(echo=echo), True
    if not (echo and repetition):
        return UNKNOWN, Evidence.NONE(), False
    timing = Evidence.TIMING(repetition=repetition, echo=echo)
    if "EP" in protocol.scanning and repetition >= SHORT_REPETITION and not inversion:
        return ECHO_PLANAR, Evidence.SCANNING_SEQUENCE(), True
    if echo >= SUSCEPTIBILITY_ECHO and (repetition < GRADIENT_REPETITION or protocol.scanning == ("GR",)):
        return SWI if repetition < GRADIENT_REPETITION else T2, timing, True
    if 0 < inversion < STIR_INVERSION and repetition >= LONG_REPETITION:
        return T2, timing, "GR" not in protocol.scanning and echo >= SUSCEPTIBILITY_ECHO
    if echo <= SHORT_ECHO and (repetition < SHORT_REPETITION or 0 < inversion < FLAIR_INVERSION):
        return T1, timing, is_spin_echo or inversion >= STIR_INVERSION
    # MPRAGE has a long TR too and does not always state its TI, but its echo is shorter than a spin echo's.
    if repetition >= LONG_REPETITION and echo >= 8 and not inversion:
        return PROTON_DENSITY, timing, False
    return UNKNOWN, Evidence.NONE(), False
