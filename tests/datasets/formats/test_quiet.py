import logging
import subprocess
import sys
import threading
import warnings

import cv2

from tumordet.datasets.formats.quiet import quiet, quiet_opencv

UNCHANGED = """
import logging, warnings, cv2, nibabel, pydicom, tifffile
def state():
    logs = [logging.getLogger(name) for name in ("pydicom", "nibabel.global", "tifffile")]
    return list(warnings.filters), [(log.disabled, log.level, list(log.filters)) for log in logs]
before = state()
import tumordet.datasets.formats.nifti, tumordet.datasets.formats.dicom.studies, tumordet.datasets.reading
assert state() == before
"""


def test_importing_the_readers_changes_no_filter_or_logger():
    subprocess.run([sys.executable, "-c", UNCHANGED], check=True)


def test_readers_that_overlap_leave_everything_as_it_was():
    def state():
        return list(warnings.filters), list(logging.getLogger("tifffile").filters), cv2.utils.logging.getLogLevel()

    before, scopes = state(), [quiet(), quiet_opencv(), quiet(), quiet_opencv()]
    for scope in scopes:
        scope.__enter__()
    for scope in scopes:  # the first in is the first out, as with threads
        assert state() != before
        scope.__exit__(None, None, None)
    assert state() == before


def test_another_threads_log_is_kept(caplog):
    log = logging.getLogger("tifffile")
    with quiet():
        log.warning("the reader's")
        other = threading.Thread(target=log.warning, args=("the program's",))
        other.start()
        other.join()
    assert caplog.messages == ["the program's"]
