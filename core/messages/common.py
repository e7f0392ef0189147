"""Messages that belong to no one area."""

from tumordet.core.messages import Wording


class Common(Wording):
    VERBATIM = "{text}"  # already worded and free of private fields, as a stored note is
