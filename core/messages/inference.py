"""Notes and errors from running the detector over many scans, and from writing its outputs."""

from tumordet.core.messages import Wording


class Output(Wording):
    READ_ONLY = "this folder cannot be written to ({reason}); choose another output folder"
