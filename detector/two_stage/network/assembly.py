"""The whole network. Boxes are proposed between its trunk and its heads, so it is called in three steps:
`trunk`, `refine` and `decide`.

Shapes: B slices, R boxes a slice as fractions of the side, K classes.
"""

from typing import NamedTuple

from torch import Tensor, nn

from tumordet.detector.two_stage.network.heads import (
    DECIDE_CELLS,
    MASK_SIZE,
    REFINE_CELLS,
    BoxHead,
    MaskHead,
    RefineHead,
    TypeHead,
)
from tumordet.detector.two_stage.network.options import NetworkConfig
from tumordet.detector.two_stage.network.pooling import grown, pool_max, pool_mean
from tumordet.detector.two_stage.network.trunk import CONTEXT, Trunk


class Decision(NamedTuple):
    offsets: Tensor  # (B, 4) to the final box
    window: Tensor  # (B, 4) what the masks cover
    masks: Tensor  # (B, K, 56, 56) logits
    types: Tensor  # (B, K) logits


class TwoStageNetwork(nn.Module):
    def __init__(self, config: NetworkConfig, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.pool = pool_max if config.pooling == "max" else pool_mean
        self.trunk = Trunk(config, pretrained)
        self.refine_head = RefineHead(config.dropout)
        self.box_head = BoxHead()
        self.mask_head = MaskHead(classes)
        self.type_head = TypeHead(classes, config.dropout)
        self.slice_head = nn.Linear(CONTEXT, 2)  # logits that the slice holds a tumour, and that it is a head MRI

    def refine(self, features: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The objectness logit (B, R) and offsets (B, R, 4) of each box."""
        return self.refine_head(self.pool(features, grown(boxes, self.config.grow), REFINE_CELLS))

    def decide(self, features: Tensor, tumour: Tensor, context: Tensor, box: Tensor) -> Decision:
        """For one box a slice, (B, 4), given the context channels last. The masks correct the tumour map."""
        window = grown(box[:, None], self.config.grow)
        pooled = self.pool(features, window, DECIDE_CELLS)[:, 0]
        masks, deconvolved = self.mask_head(pooled)
        masks = masks + crop(tumour, window[:, 0])
        # Half from the whole slice, as a tumour's place tells much of its type, and half from the lesion itself.
        seen = (context.mean((1, 2)) + pool_mean(context, box[:, None], 1)[:, 0, 0, 0]) / 2
        return Decision(self.box_head(pooled), window[:, 0], masks, self.type_head(seen, deconvolved))


def crop(plane: Tensor, window: Tensor) -> Tensor:
    """One window (B, 4) of each (B, 1, H, W), at the masks' size."""
    return pool_mean(plane[:, 0, ..., None], window[:, None], MASK_SIZE)[..., 0]
