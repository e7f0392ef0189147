"""Blocks of a volume, each given by one slice an axis."""

Window = tuple[slice, ...]


def shape_of(window: Window) -> list[int]:
    return [span.stop - span.start for span in window]


def within(inner: Window, outer: Window) -> Window:
    """`inner`, counted from the corner of `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def moved(inner: Window, outer: Window) -> Window:
    """The inverse of `within`."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(inner, outer, strict=True))


def along(window: Window, axis: int, start: int, stop: int) -> Window:
    """The window with another extent on one axis."""
    return (*window[:axis], slice(start, stop), *window[axis + 1 :])


def around(windows: list[Window]) -> Window:
    """The smallest window that holds them all."""
    axes = zip(*windows, strict=True)
    return tuple(slice(min(span.start for span in spans), max(span.stop for span in spans)) for spans in axes)


def meet(one: Window, other: Window) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(one, other, strict=True))


def overlap(one: Window, other: Window) -> Window:
    """What both hold. It is empty where they do not meet."""
    starts = (max(a.start, b.start) for a, b in zip(one, other, strict=True))
    return tuple(slice(at, max(at, min(a.stop, b.stop))) for at, a, b in zip(starts, one, other, strict=True))
