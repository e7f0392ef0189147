"""The one predictor, behind the command line, the Python API, the server and cross-validation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.labels import LabelledScan
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan
from tumordet.detector.model import Detail, SliceModel, SlicePrediction, find_model, open_model, read_manifest
from tumordet.detector.results import ModelInfo, ScanResult, SliceResult
from tumordet.detector.scan_answer import answer_scan
from tumordet.detector.slice_answer import answer_slice
from tumordet.detector.stages import Stage

_AIR_BELOW = 0.1  # of the range that half of a volume's slices reach


@dataclass(frozen=True)
class Predictor:
    """A model, and the steps from its slices to the answer for a scan. Safe to share between threads."""

    model: SliceModel
    info: ModelInfo

    @classmethod
    def load(cls, model: Path | str | None = None) -> Self:
        """Open a model folder, a run that holds one, or by default the bundled model."""
        folder = find_model(model)
        manifest = read_manifest(folder)
        return cls(open_model(folder, manifest), manifest.info())

    def predict(self, scan: Scan | Path | str | np.ndarray, *, evaluation: bool = False) -> ScanResult:
        """Read one scan. Raises InputError where it cannot be read. `evaluation` adds candidates and proposals."""
        whole = scan if isinstance(scan, Scan) else read_scan(scan)
        detail: Detail = "evaluation" if evaluation else "findings"
        air, nothing = _only_air(whole), SlicePrediction(np.append(np.zeros(len(self.info.classes)), 1))

        def answer(index: int) -> SliceResult:
            prediction = nothing if air[index] else self.model.read(whole.upright(index), detail)
            return answer_slice(whole, index, prediction, self.info.classes)

        slices = [answer(0)] if len(whole) == 1 else list(ordered_map(answer, range(len(whole))))
        return answer_scan(whole, slices)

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
        """Grad-CAM for the predicted type, 0 to 1, in the slice's pixels as given; None if the model has none."""
        heat = self.model.read(scan.upright(index), "evaluation").heat
        return None if heat is None else scan.orientation.undo(heat)

    def stages(self, scan: Scan, index: int = 0) -> dict[str, Stage]:
        """The model's intermediate steps, upright, by title."""
        return self.model.read(scan.upright(index), "pictures").stages


def _only_air(scan: Scan) -> np.ndarray:
    """Which slices of a volume lie beyond the head. Scaled like any other, their noise would fill the picture."""
    if len(scan) == 1:
        return np.zeros(1, bool)
    ranges = scan.pixels.max((1, 2)).astype(float) - scan.pixels.min((1, 2))
    return ranges < _AIR_BELOW * np.median(ranges[ranges > 0]) if ranges.any() else np.zeros(len(scan), bool)
