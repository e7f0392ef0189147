"""Working through many scans, so that none can end the batch and memory does not grow with it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice

from tumordet.core.errors import InputError
from tumordet.core.messages.inference import Batch
from tumordet.core.parallel import ordered_map
from tumordet.core.remote import UnreachableError
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult
from tumordet.inference.sources import ScanSource
from tumordet.reporting.wording import printable


def map_scans[T, R](function: Callable[[T], R], tasks: Iterable[T], is_picture: Callable[[T], bool]) -> Iterator[R]:
    """`map`, in order. Pictures are done several at once. Volumes and lone pictures are done in turn, each with all
    the cores, so that memory does not grow with the cores."""
    for pictures, run in groupby(tasks, is_picture):
        rest = iter(run)
        first = list(islice(rest, 2 if pictures else 0))
        yield from (ordered_map if len(first) > 1 else map)(function, chain(first, rest))


def predict_source(
    predictor: Predictor, source: ScanSource, then: Callable[[Scan, ScanResult], ScanResult]
) -> ScanResult:
    """Read and predict one scan, and hand both to `then`. Whatever goes wrong becomes the result's error, except that
    a server is down, which would fail every later scan too."""
    try:
        scan = source.read()
        return then(scan, predictor.predict(scan))
    except UnreachableError:
        raise
    except InputError as error:
        message = str(error)
    except Exception as error:
        message = str(InputError(source.source, Batch.UNEXPECTED(kind=type(error).__name__, text=str(error))))
    return ScanResult(source=source.source, error=printable(message))
