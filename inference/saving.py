"""Writing one result's files from Python."""

from tumordet.core.remote import Location, locate, writing_to
from tumordet.detector.result_files import write_results
from tumordet.detector.results import ScanResult
from tumordet.inference.folders import remove_outputs
from tumordet.inference.journal import open_journal
from tumordet.inference.outputs import Options, write_scan_files
from tumordet.inference.result import Origin, checksum
from tumordet.reporting.names import stem_for
from tumordet.reporting.tables import RESULTS


def save_result(result: ScanResult, origin: Origin, folder: Location | str, **options: bool) -> dict[str, Location]:
    """The folder's journal gives each scan and model a name of its own, which saving it again reuses."""
    chosen, scan, model = Options(None, None, **options), origin.scan(), origin.predictor.info
    result, place = result.model_copy(deep=True), locate(folder)
    with open_journal(place) as journal:
        identity = ascii(("saved", result.source, checksum(scan), model.digest, model.threshold))
        entry = journal.enter(identity, stem_for(origin.name), state="")
        assert entry is not None  # the journal was only just opened
        journal.publish(entry)
        try:
            write_scan_files(journal.folder, entry.stem, scan, result, origin.predictor, chosen)
        except Exception:
            remove_outputs(journal.folder, entry.stem)
            raise
        name = f"{entry.stem}.{RESULTS}"
        with writing_to(place) as scratch:
            write_results(scratch / name, model, [result])
    return {kind: place / file for kind, file in (result.files | {"results": name}).items()}
