"""The one rule for when a scan in which nothing was found may be answered `no_tumor`."""

from tumordet.core.messages import Message
from tumordet.datasets.scan import Scan


def doubts_about(scan: Scan) -> list[Message]:
    """Why finding nothing in this scan would not clear it. Empty where an all-clear can be earned."""
    return list(scan.doubts)
