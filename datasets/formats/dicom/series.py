"""What a stack is: its modality, sequence and name, from the header of its first file."""

import re
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import Frame, number, of_frame, read_header, text, words
from tumordet.datasets.orientation import plane_of
from tumordet.datasets.sequences import Protocol, classify

CONVERTED = ("OT", "SC", "")  # the modalities "other", "secondary capture" and none
NOT_SLICES = re.compile(r"(?<![a-z])(?:mip|minip|sub|subtraction|projection image|screen ?save)(?![a-z])")


@dataclass(frozen=True)
class Series:
    frames: list[Frame]
    number: str
    description: str
    refusal: str | None  # why it cannot be read, such as "CT, not MRI"
    sequence: str
    evidence: str
    plane: str | None
    is_converted: bool  # from a picture or a page, whatever that showed
    is_processed: bool  # a projection, subtraction or screenshot
    is_original: bool

    @property
    def title(self) -> str:
        return " ".join(filter(None, ("series", self.number, self.description and f'"{self.description}"')))

    def __str__(self) -> str:
        if self.refusal:
            return f"{self.title} ({self.refusal})"
        size = f"{len(self.frames)} {self.plane + ' ' if self.plane else ''}image{'s' * (len(self.frames) > 1)}"
        return f"{self.title} ({self.sequence}, {size})"


def describe(stack: list[Frame]) -> Series:
    first = stack[0]
    with decoding(first.path, "a DICOM file"):
        header = read_header(first.path)
        protocol = _protocol(header, first.index)
        sequence, evidence = classify(protocol)
        modality = text(header, "Modality") or ("CT" if "KVP" in header else "")
        refusal = None
        if not all(first.shape) or modality == "SEG":
            refusal = f"a DICOM {modality or 'data'} object, not a scan"
        elif modality not in ("MR", *CONVERTED):
            refusal = f"{modality}, not MRI"
        directions = first.orientation
        return Series(
            stack,
            "" if header.get("SeriesNumber") is None else str(header.SeriesNumber),
            _without_patient(protocol.description, header),
            refusal,
            sequence,
            evidence,
            plane_of(np.array(directions[3:]), np.array(directions[:3])) if directions else None,
            modality in CONVERTED,
            bool(NOT_SLICES.search(" ".join((protocol.description, *protocol.image_type)).lower())),
            "DERIVED" not in protocol.image_type,
        )


def _protocol(header: Dataset, index: int) -> Protocol:
    agents = header.get("ContrastBolusAgentSequence") or ()
    withheld = of_frame(header, index, "ContrastBolusUsageSequence", "ContrastBolusAgentAdministered") == "NO"
    agent = text(header, "ContrastBolusAgent") or " ".join(text(code, "CodeMeaning") for code in agents)
    inversions = words(of_frame(header, index, "MRModifierSequence", "InversionTimes"))
    return Protocol(
        text(header, "SeriesDescription") or text(header, "ProtocolName"),
        words(header.get("ImageType")) + words(header.get("AcquisitionContrast")),
        "" if withheld else agent,
        number(of_frame(header, index, "MREchoSequence", "EffectiveEchoTime") or header.get("EchoTime")),
        number(of_frame(header, index, "MRTimingAndRelatedParametersSequence", "RepetitionTime")),
        number(inversions[0] if inversions else header.get("InversionTime")),
    )


def _without_patient(description: str, header: Dataset) -> str:
    """Operators type freely into descriptions, names included."""
    born = text(header, "PatientBirthDate")
    year, month, day = map(re.escape, (born[:4], born[4:6], born[6:]))
    dates = [r"\D?".join(parts) for parts in ((year, month, day), (day, month, year), (month, day, year))]
    names = [rf"(?<![^\W\d_]){name}(?![^\W\d_])" for name in re.findall(r"[^\W\d_]{2,}", text(header, "PatientName"))]
    for pattern in names + (dates if born else []):
        description = re.sub(pattern, "*", description, flags=re.IGNORECASE)
    return " ".join(description.split())
