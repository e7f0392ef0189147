"""Choosing one channel of cases that have several, as in nnU-Net, the Decathlon and BraTS."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import SetNotes, Sets
from tumordet.datasets.labelled.discovery.pairing import channel_in, is_contrast_t1, names_a_sequence, pair_key
from tumordet.datasets.labelled.discovery.text import located, parse_json, read_text
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.names import stem, words

DESCRIPTION = "dataset.json"


def _named_channels(tree: Tree, description: str) -> dict[int, str]:
    with located(path := tree.path(description)):
        content = parse_json(path, read_text(path))
        names = (content.get("channel_names") or content.get("modality") or {}) if isinstance(content, dict) else {}
        pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [names])
        return {int(number): str(name) for number, name in pairs}


def _choose(tree: Tree, channels: dict[int, str], source: object) -> int:
    """The channel that the user names or numbers, or else the contrast T1."""
    listed = {number: f"{number} {name}".strip() for number, name in sorted(channels.items())}
    if wanted := tree.options.channel:
        tree.options.channel_applied()
        found = [number for number, name in channels.items() if wanted.casefold() == name.casefold()] or [
            number
            for number, name in channels.items()
            if wanted.zfill(4) == f"{number:04}" or (is_contrast_t1(wanted) and is_contrast_t1(name))
        ]
        if not found:
            raise InputError(source, Sets.NO_SUCH_CHANNEL(wanted=wanted, channels=tuple(listed.values())))
    elif not (found := [number for number, name in channels.items() if len(channels) == 1 or is_contrast_t1(name)]):
        raise InputError(source, Sets.NO_CONTRAST_CHANNEL(channels=tuple(listed.values())))
    if len(channels) > 1:
        tree.note(SetNotes.CHANNEL(channel=listed[found[0]], channels=tuple(listed.values())))
    return found[0]


def described_channel(tree: Tree, name: str) -> int | None:
    """The channel to read of a scan, going by the nearest dataset.json. None where that names no channels."""
    if not (description := tree.nearest(name, DESCRIPTION)):
        return None
    if description not in tree.channels:
        channels = _named_channels(tree, description)
        tree.channels[description] = _choose(tree, channels, tree.path(description)) if channels else None
        if channels:
            tree.used.add(description)
    return tree.channels[description]


def one_file_a_case(tree: Tree, names: list[str]) -> Iterator[str | InputError]:
    """The names without the other channels of nnU-Net's `case_0000`, `case_0001` and so on."""
    cases: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for name in names:
        in_nnunet = re.search("(^|/)imagest[rs]/", name.lower()) or tree.nearest(name, DESCRIPTION)
        if in_nnunet and (channel := channel_in(name)) is not None:
            cases[str(PurePosixPath(name).parent), stem(name)[:-5]][channel] = name
        else:
            yield name
    for files in cases.values():
        first = next(iter(files.values()))
        if len(files) == 1 and 0 not in files and described_channel(tree, first) in (None, 0):
            yield first  # its number is not a channel
            continue
        if (chosen := described_channel(tree, first)) is None:
            chosen = _choose(tree, dict.fromkeys(files, ""), tree.path(first).parent)
        yield files.get(chosen) or InputError(tree.path(first), Sets.CHANNEL_MISSING(channel=chosen))


def best_sequences(tree: Tree, names: Sequence[str]) -> list[str]:
    """Of one case's files, those named as the user's channel, or else as contrast T1, or else all that could be."""
    wanted = tree.options.channel
    if wanted and not wanted.isdecimal():
        pattern = f" {' '.join(words(wanted))} "
        found = [name for name in names if pattern in f" {' '.join(words(name))} "]
        found = found or [name for name in names if is_contrast_t1(wanted) and is_contrast_t1(name)]
        if found:
            tree.options.channel_applied()
        return found or [name for name in names if not names_a_sequence(name)]
    in_name = [name for name in names if is_contrast_t1(stem(name))]
    return in_name or [name for name in names if is_contrast_t1(name)] or list(names)


def other_sequences(tree: Tree, names: list[str]) -> set[str]:
    """The files that are named as another sequence than the one to read."""
    cases: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in names:
        cases[pair_key(name)].append(name)
    return {name for own in cases.values() for name in set(own) - set(best_sequences(tree, own))}
