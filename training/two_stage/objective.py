"""One pass through every stage, ending in the joint loss."""

import numpy as np
import torch
from torch import Tensor, nn

from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.detector.two_stage.network.trunk import Maps
from tumordet.detector.two_stage.proposing import ranked_boxes
from tumordet.training.two_stage import losses
from tumordet.training.two_stage.batches import Batch
from tumordet.training.two_stage.config import Config


class Objective(nn.Module):
    def __init__(self, network: TwoStageNetwork, config: Config) -> None:
        super().__init__()
        self.network, self.config = network, config

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        network = self.network
        maps = network.trunk(batch.images)
        proposals = self._propose(maps, batch)
        boxes = torch.cat([self._sample(proposals, batch), batch.jittered], 1)
        # The second stage sees a box close to the lesion; for a class without a place, the best proposal.
        box = torch.where(batch.placed[:, None] > 0, batch.jittered[:, 0], proposals[:, 0])
        refined = network.refine(maps.features, boxes)
        decision = network.decide(maps.features, maps.tumour, maps.context, box)
        whole = network.slice_head(maps.context.mean((1, 2)))
        with torch.autocast(box.device.type, enabled=False):
            return {
                **(losses.map_losses(maps.tumour, batch) if network.config.top_down else {}),
                **losses.refine_losses(*refined, boxes, batch, self.config.boxes),
                **losses.decide_losses(decision, box, batch),
                **losses.slice_losses(whole, batch),
            }

    def _propose(self, maps: Maps, batch: Batch) -> Tensor:
        """(B, ranked, 4), repeating a slice's boxes where it has fewer."""
        size, settings = batch.images.shape[-1], self.config.proposals
        chances = maps.tumour.detach()[:, 0].float().sigmoid().nan_to_num().cpu().numpy()
        ranked = [ranked_boxes(pool, chance, size, settings) for pool, chance in zip(batch.pools, chances, strict=True)]
        boxes = np.stack([np.resize(boxes, (settings.ranked, 4)) for boxes, _ in ranked]) / np.float32(size)
        return torch.from_numpy(boxes).to(batch.images.device)

    def _sample(self, proposals: Tensor, batch: Batch) -> Tensor:
        """The best proposal, and others at random from those that count."""
        iou, _ = losses.match(proposals, batch.boxes)
        priority = losses.objectness_targets(iou, batch, self.config.boxes)[1] + torch.rand_like(iou)
        priority[:, 0] += 1
        chosen = priority.topk(min(self.config.boxes.proposed, iou.shape[1])).indices
        return proposals.gather(1, chosen[..., None].expand(-1, -1, 4))
