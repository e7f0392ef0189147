"""The two-stage detector's recipe."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from tumordet.core.settings import Section
from tumordet.detector.two_stage.network.options import BACKBONES, NetworkConfig
from tumordet.detector.two_stage.settings import Enhancement, Proposals
from tumordet.training.recipes import Recipe, TrainerConfig
from tumordet.training.two_stage.augment import AugmentConfig


class MixConfig(Section):
    """Shares of the images drawn. The rest are tumour slices as they are."""

    tumour_free: float = Field(0.16, ge=0)  # real ones; mirrored slices take their place where there are none
    mirrored: float = Field(0.04, ge=0)
    pasted: float = Field(0.06, ge=0)
    healed: float = Field(0.06, ge=0)  # tumour slices with someone else's tissue over the tumour
    transplanted: float = Field(0.08, ge=0)  # tumours at their own place in a tumour-free head
    not_heads: float = Field(0.025, ge=0)
    heals: tuple[str, ...] = ("meningioma", "pituitary")  # types that leave the tissue around them as it was
    patient_weight: float = Field(5, gt=0)  # of a tumour-free slice of someone with a tumour, against another's 1
    by_person: float = Field(0.5, ge=0, le=1)  # 0 draws every tumour slice equally often, 1 every person

    @property
    def shares(self) -> dict[str, float]:
        return self.model_dump(exclude={"heals", "patient_weight", "by_person"})

    @model_validator(mode="after")
    def _leaves_tumours(self) -> Self:
        if sum(self.shares.values()) >= 1:
            raise ValueError("the shares must add up to less than 1")
        return self


class BoxesConfig(Section):
    """The boxes that the refinement head learns from, in each slice."""

    proposed: int = Field(6, gt=0)
    jittered: int = Field(6, gt=0)
    with_superpixels: float = Field(1, ge=0, le=1)  # the share of images whose proposals include superpixel boxes
    objectness: Literal["iou", "bands"] = "iou"  # the target: the IoU itself, or 1 and 0 by the bands below
    positive_from: float = Field(0.2, gt=0, le=1)  # the IoU from which offsets are learned
    negative_band: tuple[float, float] = (0.1, 0.5)


class TrainingConfig(TrainerConfig):
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    learning_rate: float = Field(gt=0)
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    weight_decay: float = Field(0.05, ge=0)
    small_share: float = Field(0, ge=0, lt=1)  # this first part of training sees images at 0.7 of their size


class Config(Recipe):
    keeps_types: ClassVar[bool] = True  # fine-tuning on labels without types keeps those of the starting model

    enhancement: Enhancement = Enhancement()
    proposals: Proposals = Proposals()
    network: NetworkConfig = NetworkConfig()
    augment: AugmentConfig = AugmentConfig()
    mix: MixConfig = MixConfig()
    boxes: BoxesConfig = BoxesConfig()
    training: TrainingConfig

    def pretrained_networks(self) -> list[str]:
        return [BACKBONES[self.network.backbone]] if self.network.pretrained else []

    @model_validator(mode="after")
    def _has_its_map(self) -> Self:
        if self.proposals.edges == "map" and not self.network.top_down:
            raise ValueError("proposals.edges=map needs network.top_down=true")
        return self
