"""BIDS: `sub-01/anat/sub-01_T1w.nii.gz`, with masks beside it or under `derivatives/`."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks, Sets
from tumordet.datasets.labelled.discovery.channels import best_sequences
from tumordet.datasets.labelled.discovery.pairing import VOLUMES, is_contrast_t1, is_mask
from tumordet.datasets.labelled.discovery.scan_files import scan_file
from tumordet.datasets.labelled.discovery.text import collecting, read_text
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, LabelledScan
from tumordet.datasets.labelled.layouts.class_folders import known_folder_class
from tumordet.datasets.labelled.layouts.folders import with_masks
from tumordet.datasets.labelled.layouts.label_files import LABEL_HEADINGS
from tumordet.datasets.labelled.masks.segments import Tissue, tissue_of, type_in
from tumordet.datasets.labelled.names import known_class, says_tumor_free, stem, words

_FILE = re.compile(r"(?:^|/)sub-([a-z0-9]+)/(?:.+/)?sub-\1_[^/]+$", re.IGNORECASE)
_MASK = re.compile(r"_(?:roi|lesion|tumou?r)$", re.IGNORECASE)
_TISSUE_PIPELINE = re.compile(r"derivatives/([fs]mriprep|qsiprep|mriqc|f(ree|ast)surfer|synthseg|cat12|spm|fsl)", re.I)
_AGENT = re.compile(r'"ContrastBolus(?:Ingredient|Agent)"\s*:\s*"(?!(?:none|no|n/a|)")', re.IGNORECASE)
_NATIVE = ("", "orig", "native", "individual", "anat", "t1w", "scanner")


def _entities(name: str) -> dict[str, str]:
    pairs = dict(re.findall(r"(?:^|_)([a-z]+)-([a-z0-9]+)", stem(name).lower()))
    return pairs | {"space": "" if pairs.get("space", "") in _NATIVE else pairs["space"]}


def _is_mask(name: str) -> bool:
    return bool(_MASK.search(stem(name))) or is_mask(PurePosixPath(name).name) or "brainmask" in name.lower()


def _outlines_tumor(tree: Tree, name: str) -> bool:
    """By what the name says is outlined. Without that, every mask counts but those of tissue segmenters."""
    said = _entities(name)
    what = said.get("label") or said.get("desc") or said.get("seg") or stem(name).rpartition("_")[2]
    if tree.options.is_tumor_label(what):
        return True
    tissue = tissue_of(what)
    if tree.options.tumor_labels and "label" in said and not stem(name).lower().endswith("dseg"):
        return False
    is_atlas = (
        "atlas" in said or re.search("aseg|aparc|tissue|brainmask", what.lower()) or _TISSUE_PIPELINE.search(name)
    )
    return tissue is Tissue.TUMOR or (tissue is Tissue.UNKNOWN and not is_atlas)


def _is_after_contrast(tree: Tree, name: str) -> bool:
    sidecar = f"{PurePosixPath(name).parent / stem(name)}.json"
    if agent := _entities(name).get("ce"):
        return agent not in ("none", "no", "pre", "false", "native")
    return is_contrast_t1(stem(name)) or (sidecar in tree.files and bool(_AGENT.search(read_text(tree.path(sidecar)))))


def _best(tree: Tree, scans: list[str], mask: str | None) -> list[str]:
    """The user's channel or the best T1; raw before derived; and then the run that the mask's name gives."""
    if tree.options.channel:
        scans = best_sequences(tree, scans)
    else:
        t1 = [name for name in scans if re.search(r"_t1[a-z]*$", stem(name).lower()) and "t1map" not in name.lower()]
        scans = [name for name in t1 if _is_after_contrast(tree, name)] or t1
    said = _entities(mask).items() if mask else {}.items()
    merit = {name: ("derivatives/" not in name, len(_entities(name).items() & said)) for name in scans}
    return [name for name in scans if merit[name] == max(merit.values())]


def _participants(tree: Tree) -> dict[str, str]:
    """Each subject's class, where participants.tsv has a column of diagnoses."""
    found = {}
    for name in tree.named("participants.tsv"):
        tree.used.add(name)
        for row in csv.DictReader(read_text(tree.path(name)).splitlines(), delimiter="\t", restval=""):
            cells = {"_".join(words(heading)): text for heading, text in row.items() if heading}
            texts = [cells[heading] for heading in (*LABEL_HEADINGS, "pathology", "group") if heading in cells]
            for text in reversed(texts):
                is_free = known_class(text) == NO_TUMOR or says_tumor_free(text) or text.upper() == "HC"
                label = tree.options.mapped_class(text) or (NO_TUMOR if is_free else type_in(text))
                if label != UNTYPED:
                    found[cells.get("participant_id", "").strip().lower().removeprefix("sub-")] = label
    return found


def _scan_of(tree: Tree, mask: str, scans: list[str]) -> str | None:
    """None for a mask in a template's space, where no scan is."""
    said = _entities(mask)
    same_space = [name for name in scans if _entities(name)["space"] == said["space"]]
    if said["space"] and not same_space:
        return None
    same_visit = [name for name in same_space if said.get("ses") in (None, _entities(name).get("ses"))]
    visits = {_entities(name).get("ses"): name for name in same_visit}
    found = list(visits.values()) if len(visits) > 1 else _best(tree, same_visit, mask)
    if same_visit and not found and tree.options.channel:
        raise InputError("", Sets.CHANNEL_MISSING(channel=tree.options.channel))
    found = found or same_visit
    if len(found) != 1:
        raise InputError("", Masks.SEVERAL_SCANS(one=found[0], other=found[1]) if found else Masks.NO_SCAN())
    return found[0]


def _pipeline(name: str) -> str:
    return name[: name.lower().index("sub-")]


def read_bids(tree: Tree) -> Iterator[LabelledScan | InputError]:
    names = [name for name in tree.named(*VOLUMES) if _FILE.search(name)]
    if tree.only or not (tree.named("dataset_description.json") or any("/anat/" in name for name in names)):
        return
    scans: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if not _is_mask(name):
            scans[_entities(name)["sub"]].append(name)
    problems: list[InputError] = []
    masks: dict[str, list[str]] = defaultdict(list)
    for mask in filter(_is_mask, names):
        with collecting(tree.path(mask), problems):
            if _outlines_tumor(tree, mask) and (scan := _scan_of(tree, mask, scans[_entities(mask)["sub"]])):
                if masks[scan] and _pipeline(masks[scan][0]) != _pipeline(mask):
                    raise InputError("", Masks.SEVERAL_SOURCES(other=masks[scan][0]))
                masks[scan].append(mask)
    yield from problems
    visits: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for subject, own in scans.items():
        for name in own:
            visits[subject, _entities(name).get("ses")].append(name)
    chosen = [name for own in visits.values() for name in list(filter(masks.get, own)) or _best(tree, own, None)]
    diagnoses = _participants(tree)
    hints = dict.fromkeys(filter(says_tumor_free, chosen), NO_TUMOR)
    hints |= {name: label for name in chosen if (label := diagnoses.get(_entities(name)["sub"]))}
    classes = {name: known_folder_class(tree, name) for name in chosen}
    tables = tuple(map(tree.path, tree.named("participants.tsv")))
    for item in with_masks(tree, [scan_file(tree, name) for name in chosen], masks, classes, hints):
        yield item if isinstance(item, InputError) else replace(item, files=item.files + tables)
