"""The errors that are the user's to fix. Commands print them as one line, without a traceback."""

from tumordet.core.messages import Message


class UsageError(Exception):
    """Options or settings that cannot work. Exit status 2."""


class InputError(Exception):
    """A file that cannot be used. Exit status 1."""

    def __init__(self, source: object, cause: Message) -> None:
        super().__init__(str(source), cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"
