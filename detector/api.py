"""The detector as Python users see it. It is a facade over the folders above it, and imports them on first use."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tumordet.core.errors import InputError, UsageError
from tumordet.core.remote import Location, Url, fetch_folder, locate, locate_all
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan
from tumordet.detector.model import FINDING_FROM
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult

if TYPE_CHECKING:
    from tumordet.inference.job import Summary
    from tumordet.inference.result import Result


@dataclass(frozen=True)
class Detector(Predictor):
    """Finds tumours in scans. Safe to share between threads.

    >>> result = Detector.load().predict("scan.png")
    """

    # Results hold a file's scan weakly. This keeps the newest in memory, since it is the one likely to be drawn next.
    _newest: deque[Scan] = field(default_factory=partial(deque, maxlen=1), init=False, repr=False, compare=False)

    @classmethod
    def load(cls, model: Location | str | None = None, threshold: float = FINDING_FROM) -> Self:
        """Open a model folder, a run that holds one, the URL of either, or by default the bundled model.

        A lower `threshold` misses fewer tumours and raises more false alarms.
        """
        place = None if model is None else locate(model)
        if not isinstance(place, Url):
            return super().load(place, threshold)
        copy = fetch_folder(place)
        try:
            return super().load(copy, threshold)
        except InputError as error:  # the copy is exact, so the fault lies at the URL
            raise InputError(error.source.replace(str(copy), str(place)), error.cause) from error

    def predict(
        self,
        scan: Any,
        *,
        spacing: Any = None,
        affine: Any = None,
        series: str | None = None,
        frame: int | None = None,
        evaluation: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> Result:
        """Read one scan: a path or URL; a nibabel, SimpleITK or Pillow image; pydicom data sets; or an array, with its
        `spacing` or `affine`. Raises InputError where it cannot be read.

        `series` chooses a series of a DICOM study, and `frame` an index on a fourth axis. `progress` is called with
        the share that is done, and may raise to cancel. `evaluation` adds weak candidates and proposals.
        """
        from tumordet.inference.result import Origin, Result

        read = partial(read_scan, series=series, frame=frame, spacing=spacing, affine=affine)
        again: Callable[[], Scan] | None = None
        if not isinstance(scan, str | os.PathLike | Url):
            whole = scan if isinstance(scan, Scan) else read(scan)
        elif isinstance(place := locate(scan), Path):
            whole, again = read(place), partial(read, place.absolute())
        elif spacing is not None or affine is not None:
            raise UsageError("spacing and affine are for scans in memory, and cannot go with a URL")
        else:
            from tumordet.inference.sources import only_source

            again = only_source(place, series, frame).read
            whole = again()
        if again:
            self._newest.append(whole)
        result = super().predict(whole, evaluation=evaluation, progress=progress)
        return Result.of(result, Origin(self, whole, Path(whole.source).name, again))

    def predict_many(
        self,
        inputs: Any,
        *,
        spacing: Any = None,
        affine: Any = None,
        series: str | None = None,
        frame: int | None = None,
    ) -> Iterator[Result]:
        """Yield each scan's result as it is ready, in order. A scan that fails gives a result with an `error`.

        `inputs` is a folder, zip or URL, or an iterable of these and of whatever `predict` takes.
        """
        from tumordet.inference.streaming import predict_many

        return predict_many(self, inputs, series, frame, {"spacing": spacing, "affine": affine})

    def infer(
        self,
        inputs: Location | str | Iterable[Location | str],
        out: Location | str,
        *,
        shard: str | None = None,
        on_result: Callable[[ScanResult], None] = lambda result: None,
        **options: Any,
    ) -> Summary:
        """Do what `tumordet infer` does: write each scan's files and the tables in `out`, resuming an earlier job.

        `options` are `series`, `frame`, `pictures`, `explain`, `masked`, `stages`, `report`, `nifti` and `rtstruct`.
        """
        from tumordet.inference.job import InferenceJob
        from tumordet.inference.outputs import Options
        from tumordet.inference.shards import Shard

        part = None if shard is None else Shard.parse(shard)
        return InferenceJob(self, locate_all(inputs), locate(out), Options(**options), part).run(on_result)
