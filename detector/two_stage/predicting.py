"""The two-stage detector at work on one slice: prepare, enhance, propose, score, refine, decide."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from tumordet.core.messages.answers import AnswerNote
from tumordet.core.parallel import cores
from tumordet.datasets.prepare import Prepared, prepare
from tumordet.datasets.scan import Slice
from tumordet.detector.model import BUNDLED, CANDIDATE_FROM, FINDING_FROM, Detail, Detection, Manifest, SlicePrediction
from tumordet.detector.results import BoxSource
from tumordet.detector.runtime import Graph
from tumordet.detector.stages import Stage
from tumordet.detector.two_stage.detections import (
    distinct_lesions,
    peaks_in,
    place_box,
    place_mask,
    sigmoid,
    softmax,
)
from tumordet.detector.two_stage.settings import Settings

_HEAT_RANGE = (-3.0, 3.0)  # logits: where the heat begins, and the least that counts as hottest
_EMPTY_BELOW = -2.0  # the logit that neither the map nor the slice may reach, if the slice is to count as empty
_EMPTY_SCORE_BELOW = 0.03  # leaves room under CANDIDATE_FROM, since the score without boxes is an estimate
_EMPTY_OBJECTNESS = 2.0  # on such a slice, the best box's objectness is about this multiple of the trunk's evidence
_LEAST_SCORE = {"findings": FINDING_FROM, "candidates": CANDIDATE_FROM, "evaluation": 0.003, "pictures": 0.003}


class TwoStageModel:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.settings = Settings.model_validate(manifest.settings)
        # Compiled graphs take 30 MB, so they are kept for the one model that every start uses, not for each fold's.
        graph = partial(Graph, keep_as=repr(manifest.files) if folder == BUNDLED else None)
        self.trunk = graph(folder / "trunk.onnx")
        self.refine = graph(folder / "refine.onnx", {"boxes": [1, self.settings.proposals.ranked, 4]})
        self.decide = graph(folder / "decide.onnx", exact=True)
        self._starting, self._started = threading.Lock(), False

    def read(self, image: Slice, detail: Detail) -> SlicePrediction:
        self._start()
        settings, size = self.settings, self.settings.size
        prepared = prepare(image, size, settings.trim_margins)
        enhanced = settings.enhancement.apply(prepared.image)
        features, tumour, context, whole, grad_cam = self.trunk(enhanced[None, None])
        is_head = (
            whole[0, 1] - settings.head_check.bright_corners * prepared.upper_corners >= settings.head_check.least_logit
        )
        doubt = AnswerNote.NOT_A_HEAD() if settings.learned.heads and not is_head else None
        brief = detail in ("findings", "candidates")
        empty = self._score_if_empty(float(tumour.max()), float(whole[0, 0]))
        if empty is not None:
            # Each type's Grad-CAM adds up to its logit for the slice as a whole.
            types = softmax(grad_cam[0].sum((1, 2)) / settings.calibration.temperature)
            probabilities = np.append(empty * types, 1 - empty)
            if brief:
                return SlicePrediction(probabilities, [], doubt)

        proposals, from_map = self._propose(enhanced, tumour[0, 0])
        calibration = settings.calibration
        if settings.learned.boxes:
            boxes, evidence, origins = self._refine(features, proposals / np.float32(size))
            if settings.proposals.edges == "map":
                evidence += calibration.peak_weight * peaks_in(boxes, tumour[0, 0])
                evidence += calibration.slice_weight * whole[0, 0]
        else:
            boxes, evidence, origins = proposals[:1] / np.float32(size), whole[0, :1], np.zeros(1, int)
        further = np.arange(len(evidence)) != evidence.argmax()
        scores = sigmoid(calibration.slope * evidence + calibration.intercept + calibration.further * further)
        if empty is not None:  # the answer stays the one above, and the boxes only show what came closest
            scores = np.where(further, np.minimum(scores, empty), empty)
        least = _LEAST_SCORE[detail]
        # The best box is decided however weak it is, since it gives the slice's types.
        chosen = distinct_lesions(boxes, evidence, scores >= least)
        maps = (features, tumour, context)
        detections = [
            self._decide(prepared, maps, boxes[i], float(scores[i]), "map" if from_map[origins[i]] else "superpixels")
            for i in chosen
        ]

        best = detections[0]
        if empty is None:
            probabilities = np.append(best.score * best.types, 1 - best.score)
        detections = detections if settings.learned.boxes else []
        if brief:
            return SlicePrediction(probabilities, [found for found in detections if found.score >= least], doubt)
        heat = prepared.plane_to_slice(self._heat(tumour[0, 0], grad_cam[0, best.types.argmax()]))
        stages = {}
        if detail == "pictures":
            from tumordet.detector.two_stage.proposing import superpixels_of

            stages = {
                "Enhanced": Stage(enhanced),
                "Superpixels": Stage(enhanced, regions=superpixels_of(enhanced, settings.proposals)),
                "Tumour map": Stage(cv2.resize(sigmoid(tumour[0, 0]), (size, size))),
                "Proposals": Stage(enhanced, boxes=proposals[:10]),
                "Refined boxes": Stage(enhanced, boxes=boxes * size),
            }
        placed = [place_box(prepared, box) for box in proposals if settings.learned.boxes]
        return SlicePrediction(probabilities, detections, doubt, placed, heat, stages)

    def _start(self) -> None:
        """Once, load the graphs while another core loads Numba's kernels."""
        if self._started:
            return
        with self._starting:
            if not self._started and cores() > 1:
                size, box = self.settings.size, np.array([[0, 0, 1, 1]], np.float32)
                blank = np.zeros((size, size), np.float32)
                with ThreadPoolExecutor(1) as beside:
                    beside.submit(self._propose, blank, blank[::4, ::4])  # an error here comes again from `read`
                    maps = self.trunk(blank[None, None])[:3]
                    self._refine(maps[0], box)
                    self.decide(*maps, box)
            self._started = True

    def _propose(self, enhanced: np.ndarray, tumour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from tumordet.detector.two_stage.proposing import box_pool, ranked_boxes  # slow to import, for Numba

        settings = self.settings.proposals
        return ranked_boxes(box_pool(enhanced, settings), sigmoid(tumour), self.settings.size, settings)

    def _score_if_empty(self, peak: float, whole: float) -> float | None:
        """The score of a slice whose tumour map and slice logit are so low that it needs no boxes; else None.
        It is always below the lowest threshold that can be set."""
        settings, calibration = self.settings, self.settings.calibration
        if not (settings.learned.boxes and settings.proposals.edges == "map"):
            return None
        evidence = (1 + _EMPTY_OBJECTNESS) * (calibration.peak_weight * peak + calibration.slice_weight * whole)
        score = float(sigmoid(np.array(calibration.slope * evidence + calibration.intercept)))
        return score if max(peak, whole) < _EMPTY_BELOW and score < _EMPTY_SCORE_BELOW else None

    def _heat(self, tumour: np.ndarray, grad_cam: np.ndarray) -> np.ndarray:
        """The evidence for a tumour at stride 4, which chooses the boxes and whose peak enters their scores. A slice
        with little of it stays cool. A network without that layer gives Grad-CAM for the type."""
        if self.settings.proposals.edges != "map":
            return grad_cam.clip(0) / max(grad_cam.max(), 1e-9)
        coldest, hottest = _HEAT_RANGE
        return (tumour - coldest).clip(0) / (max(float(tumour.max()), hottest) - coldest)

    def _refine(self, features: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The boxes that go on, best first, their objectness, and which proposal each was."""
        settings = self.settings.proposals
        objectness, refined = self.refine(features, np.resize(boxes, (1, settings.ranked, 4)))
        order = np.argsort(-objectness[0, : len(boxes)], kind="stable")[: settings.kept]
        return refined[0, order], objectness[0, order], order

    def _decide(
        self, prepared: Prepared, maps: tuple[np.ndarray, ...], box: np.ndarray, score: float, source: BoxSource
    ) -> Detection:
        size = self.settings.size
        final, window, masks, logits = (output[0] for output in self.decide(*maps, box[None]))
        types = softmax(logits / self.settings.calibration.temperature)
        regressed = place_box(prepared, final * size)
        if not self.settings.learned.outlines:
            return Detection(regressed, score, types, box_source=source)
        mask, outlined = place_mask(prepared, masks[types.argmax()], window * size)
        x0, y0, x1, y1 = ((one + other) / 2 for one, other in zip(regressed, outlined, strict=True))
        return Detection((x0, y0, x1, y1), score, types, mask, source)
