"""Dropping what could name a patient: the names of files and folders, and the free text that readers quote."""

import re
from collections.abc import Iterable
from pathlib import Path

from tumordet.core.folders import DISC_INDEX, is_litter, walk
from tumordet.datasets.formats.identify import SUFFIXES
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS
from tumordet.datasets.sequences import other_sequence_of_file


def neutral_name(number: int, given: str) -> str | None:
    """The number, and of the given name only what the readers go by. None for litter."""
    *folders, name = re.split(r"[/\\]", given.lower())
    if is_litter(name) or "__macosx" in folders:
        return None
    if name in (DISC_INDEX, FIGSHARE_FOLDS):
        return name
    suffix = next((suffix for known in SUFFIXES.values() for suffix in known if name.endswith(suffix)), "")
    word = re.split(r"[-_. ]", name.removesuffix(suffix))[-1]
    if suffix in SUFFIXES["nifti"] and re.fullmatch(r"[a-z0-9+]{1,20}", word) and other_sequence_of_file(word, b"")[0]:
        return f"{number}_{word}{suffix}"
    return f"{number}{suffix}"


def move_renamed(source: Path, target: Path) -> None:
    """Move a tree's files into `target` in their order, with every file and folder numbered in place of its name."""
    numbers: dict[Path, int] = {}
    for position, path in enumerate(list(walk(source)), 1):
        parents = reversed(path.relative_to(source).parents[:-1])
        folder = target.joinpath(*(f"d{numbers.setdefault(parent, len(numbers))}" for parent in parents))
        if name := neutral_name(position, path.name):
            folder.mkdir(parents=True, exist_ok=True)
            path.replace(folder / name)


def without_quotes(text: str) -> str:
    """Readers put a series' description in quotes. It may hold quotes itself, so all from first to last goes."""
    text = re.sub(r'(?s) ?".*"', "", text)
    return re.sub(r"--(series|frame)\b", r"the \1 field", text)


def safe_cause(cause: str) -> str:
    """A reader's complaint, less the lists of series, variables or members that some of them end in."""
    cause = re.sub(r"(?s)^--series .*? (matches (?:no|several) series):.*", r"the series field \1", cause)
    cause = re.sub(r"(?s)(two files) named .*", r"\1 of one name", cause)
    return without_quotes(re.sub(r"(?s)(several images) \(.*\)", r"\1", cause))


def safe_others(not_assessed: Iterable[str]) -> tuple[str, ...]:
    """The other series by number and sequence; files that are not scans only as a fact."""
    safe = [without_quotes(one) if one.startswith("series") else "files that are not scans" for one in not_assessed]
    return tuple(dict.fromkeys(safe))
