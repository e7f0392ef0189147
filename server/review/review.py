"""A reader's review of a case, as it is stored and as the API takes it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.detector.results import Rle
from tumordet.server.limits import NOTE_LENGTH

BRUSHED = "brush-"  # starts the id of a lesion that the reader drew with the brush

LesionId = Annotated[
    str,
    Field(
        pattern=r"^[a-z0-9.-]{1,80}$",
        description=f"An `id` in the scan's answer, or for a new lesion any id that starts with `{BRUSHED}`.",
    ),
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class OnScan(Strict):
    scan: int = Field(0, ge=0, description="Position in the case's `scans`.")


class OnSlice(OnScan):
    slice: int = Field(0, ge=0, description="Position in the scan's `slices`.")

    @property
    def place(self) -> tuple[int, int]:
        return (self.scan, self.slice)


class Verdict(OnSlice):
    finding: int = Field(ge=0, description="Position in the slice's `findings`.")
    decision: Literal["accept", "reject"]
    label: str | None = Field(None, description="The type of an accepted finding; by default the model's.")


class DrawnBox(OnSlice):
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = Field(description="In the pixels as given.")
    label: str


class LesionVerdict(OnScan):
    lesion: LesionId
    decision: Literal["accept", "reject"]
    label: str | None = None


class Outline(OnSlice):
    lesion: LesionId
    mask: Rle = Field(description="Takes the place of the model's on this slice. It may be empty.")


class Review(Strict):
    revision: int = Field(0, description="The revision that this one replaces; the server counts it up.")
    note: str = Field("", max_length=NOTE_LENGTH)
    verdicts: list[Verdict] = Field([], description="On the model's findings.")
    lesions: list[LesionVerdict] = Field([], description="On lesions that were set aside, or drawn with the brush.")
    outlines: list[Outline] = Field([], description="Outlines that the reader drew or corrected.")
    boxes: list[DrawnBox] = Field([], description="Tumours that the model missed.")
    tumor_free: list[OnSlice] = Field([], description="Slices on which the reader saw no tumour.")
    cleared: list[OnScan] = Field([], description="Scans in which the reader saw no tumour.")


def review_labels(classes: list[str]) -> list[str]:
    """The types that a reader may give, for a model of these classes."""
    return list(dict.fromkeys([*classes, UNTYPED]))
