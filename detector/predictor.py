"""The one predictor, behind the command line, the Python API, the server and cross-validation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tumordet.core.errors import InputError, UsageError
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.labels import LabelledScan
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan
from tumordet.detector.model import (
    CANDIDATE_FROM,
    FINDING_FROM,
    Detail,
    SliceModel,
    find_model,
    open_model,
    read_manifest,
)
from tumordet.detector.results import ModelInfo, ScanResult
from tumordet.detector.scan_answer import answer_picture, qualify, unread
from tumordet.detector.slice_answer import answer_slice
from tumordet.detector.stages import Stage
from tumordet.detector.volume.answer import answer_volume
from tumordet.detector.volume.calibration import UNCALIBRATED, VolumeCalibration
from tumordet.detector.volume.planes import StandardVolume
from tumordet.detector.volume.votes import read_planes


@dataclass(frozen=True)
class Predictor:
    """A model, and the steps from its slices to the answer for a scan. Safe to share between threads."""

    model: SliceModel
    info: ModelInfo
    volumes: VolumeCalibration | None = None

    @classmethod
    def load(cls, model: Path | str | None = None, threshold: float = FINDING_FROM) -> Self:
        """Open a model folder, a run that holds one, or by default the bundled model.

        `threshold` is the score from which a finding is reported: lower misses less, and raises more false alarms.
        """
        if not CANDIDATE_FROM <= threshold < 1:
            raise UsageError(f"the threshold must be at least {CANDIDATE_FROM} and below 1, not {threshold}")
        folder = find_model(model)
        manifest = read_manifest(folder)
        info = manifest.info().model_copy(update={"threshold": threshold})
        return cls(open_model(folder, manifest), info, manifest.volumes)

    def predict(
        self,
        scan: Scan | Path | str | np.ndarray,
        *,
        evaluation: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> ScanResult:
        """Read one scan. Raises InputError where it cannot be read.

        `evaluation` adds a picture's candidates and proposals. `progress` gets the share done; it may raise to stop.
        """
        whole = scan if isinstance(scan, Scan) else read_scan(scan)
        info, report = self.info, progress or (lambda _share: None)
        report(0.0)
        if whole.not_mri:
            result = unread(whole, info)
        elif len(whole) == 1:
            usual: Detail = "findings" if info.threshold >= FINDING_FROM else "candidates"
            prediction = self.model.read(whole.upright(0), "evaluation" if evaluation else usual)
            result = answer_picture(whole, answer_slice(whole, 0, prediction, info.classes, info.threshold))
        else:
            volume = StandardVolume.of(whole)
            planes = read_planes(self.model, volume, report)
            result = answer_volume(whole, volume, planes, self.volumes or UNCALIBRATED, info)
        return qualify(result, whole, info, calibrated=len(whole) == 1 or self.volumes is not None)

    def predict_labelled(self, scans: Iterable[LabelledScan]) -> Iterator[ScanResult]:
        """Results for scoring, under the set's own names. A scan that cannot be read gets its error."""

        def predict(labelled: LabelledScan) -> ScanResult:
            try:
                result = self.predict(labelled.load()[0], evaluation=True)
            except InputError as error:
                return ScanResult(source=labelled.source, error=str(error.cause))
            return result.model_copy(update={"source": labelled.source})

        return ordered_map(predict, scans)

    def heat(self, scan: Scan, index: int = 0) -> np.ndarray | None:
        """The heat map, 0 to 1, in the slice's pixels as given; None if the model has none."""
        heat = self.model.read(scan.upright(index), "evaluation").heat
        return None if heat is None else scan.orientation.undo(heat)

    def stages(self, scan: Scan, index: int = 0) -> dict[str, Stage]:
        """The model's intermediate steps, upright, by title."""
        return self.model.read(scan.upright(index), "pictures").stages
