"""Why the server cannot do what it was asked. The routes give each kind its HTTP status."""

import logging
import traceback

from tumordet.core.messages import Message


class RefusalError(Exception):
    """Its cause names no patient, so it can be sent as it is."""

    def __init__(self, cause: Message, **details: object) -> None:
        super().__init__(str(cause.anonymous()))
        self.details = details


class NotFoundError(RefusalError):
    """No such case, scan or slice."""


class ConflictError(RefusalError):
    """Not possible as things stand, such as while the model still reads the case."""


class UnfitError(RefusalError):
    """What was sent cannot be used."""


class TooLargeError(RefusalError):
    """What was sent is over a limit."""


class BusyError(RefusalError):
    """The queue is full."""


def log_fault(error: Exception) -> None:
    """Log where an unforeseen fault arose. Its message is left out, as it may quote an uploaded file."""
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("tumordet.server").error("%s, at:\n%s", type(error).__name__, where)
