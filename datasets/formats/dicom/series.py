"""What a stack is: its modality, sequence and name, from the header of its first file."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydicom import Dataset

from tumordet.core.messages import Message
from tumordet.core.messages.dicom import BadDicom, SeriesName
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import Frame, image_type, number, of_frame, read_header, text, words
from tumordet.datasets.formats.dicom.stacks import places, repeats_of
from tumordet.datasets.orientation import plane_of
from tumordet.datasets.sequences import PROCESSED, SAYS_DYNAMIC, Protocol, classify

CONVERTED = ("OT", "SC", "")  # the modalities "other", "secondary capture" and none
SCREENSHOT = re.compile(r"screen ?(?:save|shot)", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    frames: list[Frame]
    number: str
    description: str  # without the patient's name and birth date
    refusal: Message | None  # why it cannot be read, such as "CT, not MRI"
    protocol: Protocol
    sequence: str
    evidence: Message
    plane: str | None
    is_converted: bool  # from a picture or a page, whatever that showed
    reference: str  # the frame of reference
    time: str
    stated_images: int  # how many images its headers say that it has; 0 where they do not

    @property
    def is_original(self) -> bool:
        return "DERIVED" not in self.protocol.image_type

    @property
    def is_processed(self) -> bool:
        """Whether it is a projection, a phase image, a screenshot or the like."""
        said = " ".join((self.protocol.description, *self.protocol.image_type))
        return self.sequence in PROCESSED or bool(SCREENSHOT.search(said))

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether it images each place several times, or is named as if it did."""
        return repeats_of(places(self.frames)) > 1 or bool(SAYS_DYNAMIC.search(self.protocol.text))

    @property
    def title(self) -> Message:
        series = SeriesName.NUMBERED(number=self.number) if self.number else SeriesName.UNNUMBERED()
        return SeriesName.DESCRIBED(series=series, description=self.description) if self.description else series

    @property
    def summary(self) -> Message:
        if self.refusal:
            return SeriesName.REFUSED(title=self.title, cause=self.refusal)
        images = f"{len(self.frames)} {self.plane + ' ' if self.plane else ''}image{'s' * (len(self.frames) > 1)}"
        return SeriesName.READABLE(title=self.title, sequence=self.sequence, images=images)


def describe(stack: list[Frame]) -> Series:
    first = stack[0]
    with decoding(first.path, "a DICOM file"):
        header = read_header(first.path)
        protocol = _protocol(header, first.index)
        modality = text(header, "Modality") or ("CT" if "KVP" in header else "")
        refusal = None
        if not all(first.shape) or modality == "SEG":
            refusal = BadDicom.NOT_A_SCAN(modality=modality or "data")
        elif modality not in ("MR", *CONVERTED):
            refusal = BadDicom.NOT_MRI(modality=modality)
        directions = first.orientation
        return Series(
            stack,
            "" if header.get("SeriesNumber") in (None, "") else f"{number(header.SeriesNumber):.0f}",
            _without_patient(protocol.description, header),
            refusal,
            protocol,
            *classify(protocol),
            plane_of(np.array(directions[3:]), np.array(directions[:3])) if directions else None,
            modality in CONVERTED,
            text(header, "FrameOfReferenceUID"),
            text(header, "SeriesTime") + text(header, "AcquisitionTime"),
            _stated_images(header, "DERIVED" in protocol.image_type),
        )


def _protocol(header: Dataset, index: int) -> Protocol:
    agents = header.get("ContrastBolusAgentSequence") or ()
    withheld = of_frame(header, index, "ContrastBolusUsageSequence", "ContrastBolusAgentAdministered") == "NO"
    agent = text(header, "ContrastBolusAgent") or " ".join(text(code, "CodeMeaning") for code in agents)
    inversions = words(of_frame(header, index, "MRModifierSequence", "InversionTimes"))
    return Protocol(
        text(header, "SeriesDescription") or text(header, "ProtocolName"),
        image_type(header, index) + words(header.get("AcquisitionContrast")),
        "" if withheld else agent,
        number(of_frame(header, index, "MREchoSequence", "EffectiveEchoTime") or header.get("EchoTime")),
        number(of_frame(header, index, "MRTimingAndRelatedParametersSequence", "RepetitionTime")),
        number(inversions[0] if inversions else header.get("InversionTime")),
        words(header.get("ScanningSequence")),
    )


def _stated_images(header: Dataset, is_derived: bool) -> int:
    """A reformat inherits the count of the acquisition that it was made from, so that count is not its own."""
    counts = ["NumberOfSeriesRelatedInstances", *([] if is_derived else ["ImagesInAcquisition"])]
    return int(max(number(header.get(keyword)) for keyword in counts))


def _without_patient(description: str, header: Dataset) -> str:
    """Operators type freely into descriptions, names included."""
    born = text(header, "PatientBirthDate")
    year, month, day = map(re.escape, (born[:4], born[4:6], born[6:]))
    dates = [r"\D?".join(parts) for parts in ((year, month, day), (day, month, year), (month, day, year))]
    names = [rf"(?<![^\W\d_]){name}(?![^\W\d_])" for name in re.findall(r"[^\W\d_]{2,}", text(header, "PatientName"))]
    for pattern in names + (dates if born else []):
        description = re.sub(pattern, "*", description, flags=re.IGNORECASE)
    return " ".join(description.split())
