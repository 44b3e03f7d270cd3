"""Read a case's nodules together with the patient's earlier exams. Later exams never change it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import read_case, require_case
from isthmus.app.cases.tables import Case
from isthmus.app.exams.reading import read_exam
from isthmus.app.exams.views import ExamView
from isthmus.app.followup.tables import NoduleLink
from isthmus.app.followup.views import Appearance, Change, History, NoduleHistory
from isthmus.app.nodules.views import NoduleView
from isthmus.app.site import Site
from isthmus.models.guidelines.growth import NextScan, Scan, growth_between, next_scan
from isthmus.models.guidelines.sizes import Diameters

MOST_EXAMS = 40  # Beyond the newest ones, only exams with a linked nodule are read.


def in_time(case: Case) -> tuple[date, datetime]:
    return case.exam_date, case.created_at


def get_history(site: Site, caller: Caller, case_id: str) -> History:
    caller.require("physician")
    with site.database.read() as session:
        return history_of(site, session, caller, require_case(session, caller, case_id))


def history_of(site: Site, session: Session, caller: Caller, case: Case) -> History:
    """It tells of the patient's other cases, so a client's holds this exam alone."""

    def read(each: Case) -> ExamView:
        return read_exam(site, session, each, read_case(session, caller, each), hide_opinions=True)

    exam, earlier = read(case), _earlier_cases(session, case) if caller.may("physician") else []
    links = session.scalars(select(NoduleLink).where(NoduleLink.case_id.in_([each.id for each in (case, *earlier)])))
    linked = list(links)
    track_of = {link.nodule_id: link.track for link in linked}
    own_tracks = {link.track for link in linked if link.case_id == case.id}
    wanted = {each.id for each in earlier[-MOST_EXAMS:]} | {link.case_id for link in linked if link.track in own_tracks}

    tracks: dict[object, list[Appearance]] = defaultdict(list)
    for each in earlier:
        if each.grouped and each.id in wanted:
            for nodule in read(each).nodules:
                tracks[track_of.get(nodule.id or 0, nodule.id)].append(_appearance(each, nodule))
    free = [appearances[-1] for track, appearances in tracks.items() if track not in own_tracks]
    previous = max((each[-1] for each in tracks.values()), key=lambda each: each.exam_date, default=None)
    return History(
        case_id=case.id,
        revision=case.revision,
        earlier_exams=len(earlier),
        nodules=[
            _nodule_history(exam, each, [*tracks.get(track_of.get(each.id or 0), []), _appearance(case, each)], free)
            for each in exam.nodules
        ],
        unmatched=[each for each in free if previous and each.exam_date == previous.exam_date],
    )


def _earlier_cases(session: Session, case: Case) -> list[Case]:
    if not case.patient_id:
        return []
    cases = session.scalars(select(Case).filter_by(patient_id=case.patient_id))
    return sorted((each for each in cases if in_time(each) < in_time(case)), key=in_time)


def _appearance(case: Case, nodule: NoduleView) -> Appearance:
    return Appearance(
        case_id=case.id,
        exam_date=case.exam_date,
        exam_date_assumed=case.exam_date_assumed,
        number=nodule.number,
        side=nodule.side,
        place=nodule.place,
        size=nodule.size,
        confirmed=nodule.confirmed_mm is not None,
        level=nodule.guidelines.acr.level,
        of_concern=nodule.guidelines.acr.advice in ("follow_up", "fna"),
        picture=nodule.key_picture,
        outcomes=[each.title for each in nodule.outcomes if not each.withdrawn_at],
    )


def _nodule_history(
    exam: ExamView, nodule: NoduleView, appearances: Sequence[Appearance], free: Sequence[Appearance]
) -> NoduleHistory:
    *earlier, now = appearances
    compared = earlier[-1:] + (earlier[:1] if len(earlier) > 1 else [])
    possible = [each for each in free if {each.side, now.side} != {"right", "left"}]
    return NoduleHistory(
        number=nodule.number,
        appearances=list(appearances),
        changes=[
            Change(
                since=each.exam_date,
                growth=growth_between(each.size, now.size) if each.confirmed and now.confirmed else None,
            )
            for each in compared
        ],
        next_scan=_next_scan(exam, nodule, appearances),
        candidates=sorted(
            possible, key=lambda each: (each.place == now.place, each.side == now.side, each.exam_date), reverse=True
        ),
    )


def _next_scan(exam: ExamView, nodule: NoduleView, appearances: Sequence[Appearance]) -> NextScan | None:
    if nodule.guidelines.acr.advice is None or nodule.number in exam.plan.fna:
        return None
    followed = nodule.number in exam.plan.follow_up
    return next_scan(
        [
            Scan(
                day=each.exam_date,
                level=each.level,
                size=each.size if each.confirmed else Diameters(),
                of_concern=followed if each is appearances[-1] else each.of_concern,
            )
            for each in appearances
        ]
    )
