"""What the server does with cases, whichever route asks."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tumordet.core.messages import Message
from tumordet.core.messages.common import Common
from tumordet.core.messages.server import Storing
from tumordet.detector import Detector
from tumordet.reporting.follow_up.results import FollowUp
from tumordet.reporting.lesion_list import Answer
from tumordet.server.cases import Case
from tumordet.server.errors import ConflictError
from tumordet.server.jobs import Jobs
from tumordet.server.limits import Limits
from tumordet.server.review.answer import current_answers
from tumordet.server.review.changes import Change
from tumordet.server.review.checks import check_agreement, check_fit, tumour_places
from tumordet.server.review.review import Review
from tumordet.server.store.archive import Archive
from tumordet.server.store.case_store import Store


@dataclass(frozen=True)
class Service:
    detector: Detector
    store: Store
    jobs: Jobs
    scratch: Path
    limits: Limits
    archive: Archive | None = None
    latest_comparison: dict[Hashable, FollowUp] = field(default_factory=dict)
    _reviewing: threading.Lock = field(default_factory=threading.Lock)

    def case(self, case_id: str) -> Case:
        progress = self.jobs.progress(case_id)
        return self.store.case(case_id).model_copy(update={"progress": progress})

    def read_case(self, case_id: str) -> Case:
        """A case that the model has finished."""
        case = self.store.case(case_id)
        if case.status != "done":
            raise ConflictError(Common.VERBATIM(text=case.error) if case.error else Storing.STILL_READING())
        return case

    def no_heat(self, case: Case) -> Message | None:
        """Another model's heat map would not explain this case's findings."""
        is_loaded = case.model.digest == self.detector.info.digest
        return None if is_loaded else Storing.OTHER_MODEL(digest=case.model.digest)

    def replace_review(self, case_id: str, review: Review, client: str) -> Case:
        with self._reviewing:
            case = self.read_case(case_id)
            answers = self._answers(case, review)
            check_agreement(review, answers)
            return self.store.save_review(case, review, answers, client)

    def change_review(self, case_id: str, changes: list[Change], client: str) -> Case:
        """Apply changes to the latest review. A lesion outweighs a mark that calls its slice or scan free of tumour."""
        with self._reviewing:
            case = self.read_case(case_id)
            review = case.review.model_copy()
            for change in changes:
                change.apply(review, case.scans)
            answers = self._answers(case, review)
            places = tumour_places(answers)
            review.tumor_free = [mark for mark in review.tumor_free if mark.place not in places]
            review.cleared = [mark for mark in review.cleared if all(scan != mark.scan for scan, _ in places)]
            return self.store.save_review(case, review, answers, client)

    def _answers(self, case: Case, review: Review) -> list[Answer]:
        check_fit(review, case.scans, case.model.classes)
        return current_answers(case.scans, review, partial(self.store.scan, case.id))
