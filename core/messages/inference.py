"""Notes and errors from running the detector over many scans, and from writing its outputs."""

from tumordet.core.messages import Wording


class Batch(Wording):
    NO_SCANS = "no scans were found, other than earlier outputs"
    ONLY_MASKS = "no scans were found, other than masks ({count}); to read a file all the same, name it itself"
    SEVERAL = "holds more than one scan[ ({names})]; give one of them"
    NO_DICOM = "{cause}; so no DICOM of this folder was read, since a series might lack a slice"
    UNEXPECTED = "failed unexpectedly ({kind}[: {text}])"
    SEARCH_FAILED = "could not be searched to its end ({kind}[: {text}])"
    CHANGED = "has been changed, moved or deleted since it was read; predict it again"
    SYNTHETIC = "Synthetic sample: the tumour is drawn into a head that has none."


class Output(Wording):
    READ_ONLY = "this folder cannot be written to ({reason}); choose another output folder"
    CANNOT_WRITE = "cannot write [{path} ]({reason})"
    CANNOT_WRITE_TABLES = "cannot write the results ({reason}); the same command picks up from here"
    IN_USE = "another job is writing here; use --shard, or another folder"
    DATABASE_UNWRITABLE = "cannot be written; the disk may be full or read-only ({reason})"
    JOURNAL_DAMAGED = "damaged ({reason}); delete it, or use another folder"
    NO_HEAT = "This model gives no heat map."
    NO_STAGES = "This model has no stages to draw."
    NO_ANSWER = "has no picture or mask, since it failed[: {error}]"
    NO_OUTLINE = "the model gives no outline for this scan, and an empty mask would read as no tumour"


class Shards(Wording):
    NONE = "holds no finished shard of `tumordet infer --shard I/N`"
    OTHER_JOB = "is of another job[ than {first}]: they differ in {field}"
    TWICE = "is a shard that was given twice[, also as {other}]"
    MISSING = "shards are missing: {numbers}"
    UNFINISHED = "has not finished; run its command again, and it picks up where it stopped"
