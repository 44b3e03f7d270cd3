"""Take one instance, whichever door it came through. When `receive` returns, it is durable."""

import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import timedelta

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from isthmus.app.database import now
from isthmus.app.inbound.conformance import Status
from isthmus.app.inbound.instances import Image, Refusal
from isthmus.app.inbound.keeping import keep_file
from isthmus.app.inbound.origins import Origin
from isthmus.app.inbound.tables import Instance, Study
from isthmus.app.patients.register import stored
from isthmus.app.site import Site
from isthmus.app.storage import flush
from isthmus.models.inputs.identity import Identity, people_in

MAX_INSTANCES = 10_000  # In one study.

# Built once, since building a statement takes longer than running it.
_STUDIES = (
    select(Study)
    .where(Study.uid == bindparam("uid"), Study.scope == bindparam("scope"))
    .order_by(Study.number)
    .with_for_update()
)
_NAMESAKES = select(Instance.syntax, Instance.pixels_sha256).where(
    Instance.study_id == bindparam("study_id"), Instance.uid == bindparam("uid")
)


def receive(site: Site, origin: Origin, image: Image) -> str:
    """Returns the id of its study."""
    flush([image.path])
    while True:
        # On PostgreSQL, another sender may add the same study at this moment.
        with suppress(_StudyAddedMeanwhile), ExitStack() as until_committed, site.database.write() as session:
            study = _study_for(session, origin, image)
            if not _is_repeat(session, study, image):
                _add(site, session, study, image, until_committed)
                study.sender_id, study.sender_name = origin.id, origin.name
            return study.id


class _StudyAddedMeanwhile(Exception):
    pass


def patient_of(study: Study) -> Identity:
    return Identity.model_validate(study.identity or {})


def _study_for(session: Session, origin: Origin, image: Image) -> Study:
    known = session.scalars(_STUDIES, {"uid": image.study_uid, "scope": origin.scope}).all()
    if study := _of_same_patient(known, image.identity):
        return study
    study = Study(
        id=uuid.uuid4().hex,
        uid=image.study_uid,
        scope=origin.scope,
        number=known[-1].number + 1 if known else 0,
        sender_id=origin.id,
        sender_name=origin.name,
        last_at=now(),
        instances=0,
    )
    session.add(study)
    try:
        session.flush()
    except IntegrityError:
        raise _StudyAddedMeanwhile from None
    return study


def _of_same_patient(studies: Sequence[Study], identity: Identity) -> Study | None:
    """An image that says so little that it fits several patients joins none of them."""
    fitting = [each for each in studies if _may_be_one_exam(patient_of(each), identity)]
    if len(fitting) > 1:
        fitting = [each for each in fitting if _stated_of_person(patient_of(each)) == _stated_of_person(identity)]
    return fitting[0] if fitting else None


def _may_be_one_exam(one: Identity, other: Identity) -> bool:
    """Some anonymisers give everybody one study UID and no ID. Then only the day still tells them apart."""
    days = {one.exam_date, other.exam_date} - {None}
    return len(people_in([one, other], at_most=1)) < 2 and bool(len(days) < 2 or (one.identifier and other.identifier))


def _stated_of_person(identity: Identity) -> Identity:
    return identity.model_copy(update={"exam_date": None})


def _is_repeat(session: Session, study: Study, image: Image) -> bool:
    """An archive may edit tags or transcode. But other pixels are another image: some anonymisers reuse a UID."""
    namesakes = session.execute(_NAMESAKES, {"study_id": study.id, "uid": image.label.uid}).all()
    comparable = [each.pixels_sha256 for each in namesakes if each.syntax == image.label.syntax]
    return image.pixels_sha256 in comparable if comparable else bool(namesakes)


def _add(site: Site, session: Session, study: Study, image: Image, until_committed: ExitStack) -> None:
    if study.instances >= MAX_INSTANCES:
        raise Refusal(Status.OUT_OF_RESOURCES, f"A study holds at most {MAX_INSTANCES:,} images")
    instance = Instance(
        stored=keep_file(site, image.path, study.id, until_committed),
        study_id=study.id,
        uid=image.label.uid,
        syntax=image.label.syntax,
        pixels_sha256=image.pixels_sha256,
        kind=image.kind,
        series_number=image.series_number,
        number=image.number or study.instances + 1,
    )
    session.add(instance)
    study.instances += 1
    study.identity = stored(patient_of(study).filled_from(image.identity))
    study.last_at = now()
    study.due_at = study.last_at + timedelta(seconds=site.settings.quiet_seconds)
