"""A result as Python users get it: the answer, and on request its picture, masks, table and files."""

import weakref
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

import numpy as np
from pydantic import PrivateAttr

from tumordet.core.errors import InputError
from tumordet.core.messages.inference import Batch, Output
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult

if TYPE_CHECKING:
    from pandas import DataFrame
    from PIL.Image import Image

    from tumordet.core.remote import Location


def checksum(scan: Scan) -> tuple[object, ...]:
    """Tells one scan's pixels from another's, a slice at a time."""
    value = 0
    for plane in scan.pixels:
        value = zlib.crc32(np.ascontiguousarray(plane), value)
    return (scan.pixels.shape, scan.spacing, value)


class Origin:
    """The scan and the model behind a result. A scan that can be read again is not kept in memory."""

    def __init__(self, predictor: Predictor, scan: Scan, name: str, read: Callable[[], Scan] | None = None) -> None:
        self.predictor, self.name = predictor, name
        self._read, self._scan = read or (lambda: scan), weakref.ref(scan)
        self._source, self._checksum = scan.source, checksum(scan) if read else None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def scan(self) -> Scan:
        if (scan := self._scan()) is not None:
            return scan
        try:
            scan = self._read()
        except InputError as error:
            raise InputError(self._source, Batch.CHANGED()) from error
        if checksum(scan) != self._checksum:
            raise InputError(self._source, Batch.CHANGED())
        return scan


class Result(ScanResult):
    """A `ScanResult`, with the same fields and JSON, that still knows its scan. Pickled, it is a plain `ScanResult`."""

    _origin: Origin | None = PrivateAttr(None)

    @classmethod
    def of(cls, result: ScanResult, origin: Origin | None = None) -> Result:
        made = cls.model_construct(result.model_fields_set, **dict(result))
        made._origin = origin
        return made

    def picture(self) -> Image:
        """The overlay that `infer` writes, as a Pillow image. A volume's shows three planes of each lesion."""
        from PIL.Image import fromarray

        from tumordet.inference.outputs import draw_result

        return fromarray(draw_result(self.origin().scan(), self))

    def mask(self) -> Any:
        """1 in a lesion and 0 elsewhere, on the input's own grid and in the input's own type."""
        from tumordet.reporting.masks import mask_volume

        return self._in_input_form(mask_volume)

    def label_map(self) -> Any:
        """Like `mask`, with each lesion's number in place of 1."""
        from tumordet.reporting.masks import label_volume

        return self._in_input_form(label_volume)

    def lesion_table(self) -> DataFrame:
        """The rows of lesions.csv, one for each lesion, as a pandas data frame."""
        from pandas import DataFrame

        from tumordet.reporting.tables import LESION_COLUMNS, lesion_rows

        # Stated, so that a column has one type even where it is empty, and many scans' tables can be joined.
        types = dict.fromkeys(LESION_COLUMNS, "float64")
        types |= dict.fromkeys(("source", "label", "confidence", "side"), "str")
        types |= dict.fromkeys(("lesion", "first_slice", "last_slice", "key_slice"), "int64")
        return DataFrame(lesion_rows(self), columns=list(LESION_COLUMNS)).astype(types)

    def save(self, folder: Location | str, **options: bool) -> dict[str, Location]:
        """Write this scan's files as `infer` names them, and its own NAME.results.json. Returns each file by its kind.

        `options` are those of `Detector.infer` that choose files, such as `report=True` and `nifti=True`. Many results
        can share a folder: none overwrites another's files, or any file that tumordet did not write.
        """
        from tumordet.inference.saving import save_result

        return save_result(self._plain(), self.origin(), folder, **options)

    def origin(self) -> Origin:
        """Its scan and model. Raises InputError for a scan that failed."""
        if self._origin is None:
            raise InputError(self.source, Output.NO_ANSWER(error=self.error))
        return self._origin

    def _in_input_form(self, volume_of: Callable[[ScanResult], np.ndarray]) -> Any:
        from tumordet.reporting.masks import in_input_form, is_outlined

        scan = self.origin().scan()
        if not is_outlined(self):
            raise InputError(self.source, Output.NO_OUTLINE())
        return in_input_form(scan, volume_of(self))

    def _plain(self) -> ScanResult:
        return ScanResult.model_construct(self.model_fields_set, **dict(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScanResult) and dict(self) == dict(other)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return ScanResult.model_validate_json, (self.model_dump_json(),)

    def __str__(self) -> str:
        from tumordet.reporting.wording import failure_line, summary_lines

        return failure_line(self) if self.error else "\n".join(summary_lines(self))

    def __repr__(self) -> str:
        return f"<Result {str(self).splitlines()[0]}>"

    def _repr_html_(self) -> str:
        """How Jupyter shows it."""
        from tumordet.inference.notebook import result_html

        return result_html(self)
