"""A training run: split the people, train each fold's model, and test it with the predictor that users run."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock, Timeout
from pydantic import ValidationError

from tumordet.core.errors import UsageError
from tumordet.core.files import replacing, write_file
from tumordet.datasets.labelled.folds import NEVER_TESTED, Split, assign_folds, people
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, LabelledScan, LabelledSet
from tumordet.detector.model import FINGERPRINTS, MANIFEST, Manifest, read_manifest, write_manifest
from tumordet.detector.predictor import Predictor
from tumordet.detector.result_files import write_results
from tumordet.evaluation.runs import PREDICTIONS, RUN_FILE, Run, fold_folder, read_run
from tumordet.training.device import Device
from tumordet.training.examples import Example, prepare_examples
from tumordet.training.job import Part, TrainingJob
from tumordet.training.pretrained import fetch_weights
from tumordet.training.progress import progress_bar
from tumordet.training.recipes import Recipe, system_of
from tumordet.training.trainer import CHECKPOINT

_ENOUGH_FREE, _ENOUGH_FREE_SHARE = 100, 0.05  # tumour-free training slices; either will do


@dataclass(frozen=True)
class CrossValidation:
    folder: Path
    run: Run
    config: Recipe
    scans: list[LabelledScan]
    examples: dict[str, list[Example]]  # by source
    device: Device
    init: Path | None

    @classmethod
    def open(
        cls,
        folder: Path,
        config: Recipe,
        data: list[Path],
        labelled: LabelledSet,
        split: Split,
        device: Device,
        init: Path | None = None,
    ) -> CrossValidation:
        """Start a run, or join the one in the folder if its settings are these."""
        origin = read_manifest(init) if init else None
        if origin and origin.kind != config.kind:
            raise UsageError(f"--init {init}: a {origin.kind} model cannot start a {config.kind} one")
        examples, digest = {}, hashlib.sha256()
        with progress_bar("preparing", len(labelled.scans), shown=device.leads) as bar:
            prepared = prepare_examples(labelled.scans, people(labelled), config.size)
            for scan, slices in zip(labelled.scans, prepared, strict=True):
                examples[scan.source] = slices
                digest.update("".join([scan.source, *(example.summary.digest for example in slices)]).encode())
                bar.advance()
        keeps_types = labelled.classes == [UNTYPED] and getattr(config, "keeps_types", False)
        run = Run(
            config=config.model_dump(mode="json"),
            data=[str(path.resolve()) for path in data],
            data_digest=digest.hexdigest(),
            init=origin.info().digest if origin else None,
            split=split,
            classes=origin.classes if origin and keeps_types else config.classes_of(labelled.classes),
            folds=_folds_worth_testing(labelled, split),
        )
        return cls(folder, run, config, labelled.scans, examples, device, init)

    @property
    def folds(self) -> list[int]:
        return sorted(set(self.run.folds.values()) - {NEVER_TESTED})

    def train(self, fold: int | None) -> Path:
        """Take one fold, or with None the model trained on everything, from wherever it stands to its end."""
        folder, leads = fold_folder(self.folder, fold), self.device.leads
        tested = [scan for scan in self.scans if self.run.folds[scan.source] == fold]
        job = self._job([scan for scan in self.scans if self.run.folds[scan.source] != fold], folder)
        lock = FileLock(folder / ".lock", timeout=0)
        try:
            if leads:
                _claim(self.folder, self.run, type(self.config))
                lock.acquire()
            if not self.device.from_leader((job.model_folder / MANIFEST).exists()):
                self._fit(job, fold)
            if leads and tested and not (folder / PREDICTIONS).exists():
                detector = Predictor.load(job.model_folder)
                write_results(folder / PREDICTIONS, detector.info, detector.predict_labelled(tested))
        except Timeout as error:
            raise UsageError(f"{folder}: another process is training this fold") from error
        finally:
            lock.release()
        return job.model_folder

    def _job(self, scans: list[LabelledScan], folder: Path) -> TrainingJob:
        def part(wanted: Callable[[Example], bool]) -> Part:
            chosen = [scan for scan in scans if any(map(wanted, self.examples[scan.source]))]
            return Part(chosen, [example for scan in chosen for example in self.examples[scan.source]])

        held = hold_out(part(lambda _: True).examples, self.config.holdout, self.config.seed)
        training, holdout = part(lambda e: e.person not in held), part(lambda e: e.person in held)
        if all(example.summary.label == NO_TUMOR for example in training.examples):
            raise UsageError(f"{folder.name}: its training part has no tumour to learn from")
        return TrainingJob(self.config, self.run.classes, training, holdout, folder, self.device, self.init)

    def _fit(self, job: TrainingJob, fold: int | None) -> None:
        if self.device.leads:
            shutil.rmtree(job.model_folder, ignore_errors=True)  # an export that was cut short
        for name in [] if self.init else self.config.pretrained_networks():
            fetch_weights(name)
        settings, seconds = system_of(self.config.kind).train(job)
        if not self.device.leads:
            return
        seen = job.training.examples + job.holdout.examples
        prints = np.array([list(bytes.fromhex(example.summary.fingerprint)) for example in seen], np.uint8)
        if self.init and (self.init / FINGERPRINTS).exists():
            prints = np.vstack([prints, np.load(self.init / FINGERPRINTS)])
        with replacing(job.model_folder / FINGERPRINTS) as draft:
            np.save(draft, np.unique(prints, axis=0))
        training = {
            "split": self.run.split,
            "fold": fold,
            "slices": len(job.training.examples),
            "held_out_slices": len(job.holdout.examples),
            "minutes": round(seconds / 60, 1),
            "device": self.device.torch_device.type,
            "init": self.run.init,
            "tumour_free": _tumour_free(job),
            "gives_boxes": bool(settings.get("learned", {}).get("boxes")),
        }
        config = self.config
        manifest = Manifest(
            name=config.name,
            kind=config.kind,
            classes=job.classes,
            settings=settings,
            recipe=self.run.config,
            training=training,
        )
        write_manifest(job.model_folder, manifest)
        for checkpoint in [*job.folder.rglob(CHECKPOINT), *job.folder.rglob(".*.pt")]:  # and drafts that a kill left
            checkpoint.unlink()


def _tumour_free(job: TrainingJob) -> Literal["trained", "inherited", "none"]:
    """Where the model's knowledge of tumour-free scans comes from. Its answers claim no more than that supports."""
    examples = job.training.examples
    if sum(one.summary.label == NO_TUMOR for one in examples) >= min(_ENOUGH_FREE, _ENOUGH_FREE_SHARE * len(examples)):
        return "trained"
    return "inherited" if job.init and read_manifest(job.init).training.get("tumour_free") != "none" else "none"


def _folds_worth_testing(labelled: LabelledSet, split: Split) -> dict[str, int]:
    """Beside a set with one test part, a tumour-free folder's other four folds would each cost a model and test
    no tumour. Their scans are only trained on."""
    folds = assign_folds(labelled, split)
    with_tumours = {folds[scan.source] for scan in labelled.scans if scan.label != NO_TUMOR}
    return {source: fold if fold in with_tumours else NEVER_TESTED for source, fold in folds.items()}


def hold_out(examples: list[Example], share: float, seed: int) -> set[str]:
    """About `share` of each label's slices, as whole people, none of whom alone holds more than that."""
    by_person: dict[str, list[str]] = defaultdict(list)
    for example in examples:
        by_person[example.person].append(example.summary.label)
    by_label: dict[str, list[str]] = defaultdict(list)
    for person, labels in sorted(by_person.items()):
        by_label[min(set(labels) - {NO_TUMOR}, default=NO_TUMOR)].append(person)
    rng, held = np.random.default_rng(seed), set()
    for _, group in sorted(by_label.items()):
        room = share * sum(len(by_person[person]) for person in group)
        for person in rng.permutation(group).tolist():
            if len(by_person[person]) <= room:
                held.add(person)
                room -= len(by_person[person])
    return held


def _claim(folder: Path, run: Run, schema: type[Recipe]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (folder / RUN_FILE).exists():
            if any(folder.glob("fold[0-9]*")) or fold_folder(folder, None).exists():
                raise UsageError(f"{folder}: holds folds but no {RUN_FILE}; choose another folder")
            write_file(folder / RUN_FILE, run.model_dump_json(indent=1))
        stored = read_run(folder)
    with suppress(ValidationError):  # a setting that the run does not name has its default
        stored = stored.model_copy(update={"config": schema.model_validate(stored.config).model_dump(mode="json")})
    # The data may lie elsewhere on another machine; the digest says whether they are the same.
    changes = list(_differences(stored.model_dump(exclude={"data"}), run.model_dump(exclude={"data"})))
    if changes:
        raise UsageError(f"{folder} holds a run with other settings ({'; '.join(changes[:4])}); choose another folder")


def _differences(old: Any, new: Any, key: str = "") -> Iterable[str]:
    if key in ("data_digest", "folds"):
        if old != new:
            yield "the scans or labels differ" if key == "data_digest" else "the folds differ"
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield f"{key.removeprefix('config.')} was {old}, not {new}"
