"""DICOM has no word for "that was all", so a study becomes a case once it has been quiet for a while."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from functools import partial

from sqlalchemy import select, update

from isthmus.app.background import repeating
from isthmus.app.cases.creation import input_for
from isthmus.app.cases.tables import Case, Input
from isthmus.app.database import now
from isthmus.app.inbound.joining import join_case
from isthmus.app.inbound.keeping import sweep_unacknowledged
from isthmus.app.inbound.tables import Instance, Study
from isthmus.app.patients.arrival import admit
from isthmus.app.patients.register import Register, open_register
from isthmus.app.service import Service
from isthmus.app.site import Site
from isthmus.models.bundle import file_digest
from isthmus.models.inputs.identity import Identity, identity_of
from isthmus.models.inputs.intake import gather_sources
from isthmus.models.inputs.source import ULTRASOUND, NamedFile

LONGEST_PAUSE_SECONDS = 1
STUDIES_PER_ROUND = 100
RETRY_AFTER = timedelta(seconds=20)

log = logging.getLogger(__name__)


def gathering(service: Service) -> AbstractContextManager[None]:
    pause_seconds = min(service.settings.quiet_seconds, LONGEST_PAUSE_SECONDS)
    return repeating("gathering", partial(gather_due, service), pause_seconds=pause_seconds)


def gather_due(service: Service) -> None:
    sweep_unacknowledged(service)
    with service.database.read() as session:
        due = select(Study.id).where(Study.due_at <= now()).order_by(Study.due_at).limit(STUDIES_PER_ROUND)
        study_ids = session.scalars(due).all()
    for study_id in study_ids:
        try:
            gather(service, study_id)
        except Exception:
            log.exception("Study %s could not be gathered, and will be tried again.", study_id)
            with service.database.write() as session:  # So that it holds up no other.
                session.execute(update(Study).filter_by(id=study_id).values(due_at=now() + RETRY_AFTER))


def gather(service: Service, study_id: str) -> None:
    """Make the waiting instances a case, or add them to it. Any number of processes may try at once."""
    with service.database.read() as session:
        in_order = Instance.series_number, Instance.number, Instance.stored
        instances = session.scalars(select(Instance).filter_by(study_id=study_id).order_by(*in_order)).all()
    inputs, taken = _new_inputs(service, study_id, instances), {each.stored for each in instances if each.waiting}
    with open_register(service) as register:
        session = register.session
        if not (study := session.get(Study, study_id, with_for_update=True)):
            return  # It was erased.
        waiting = session.scalars(select(Instance).filter_by(study_id=study_id, waiting=True)).all()
        if not taken <= {each.stored for each in waiting}:
            return  # Another process was quicker.
        if inputs and study.case_id:
            join_case(register, study, inputs)
        elif inputs:
            _open_case(register, study, inputs)
        for each in waiting:
            each.waiting = each.stored not in taken
        if len(waiting) == len(taken):
            study.due_at = None
    service.waiters.wake(study_id)


def _new_inputs(site: Site, study_id: str, instances: Sequence[Instance]) -> list[Input]:
    """Those that hold a waiting instance. An MRI exam or a slide holds its earlier files as well."""
    folder, waiting = site.storage.case_folder(study_id), {each.stored for each in instances if each.waiting}
    files = [
        NamedFile(name=_name(each), path=folder / each.stored)
        for each in instances
        if each.waiting or each.kind != ULTRASOUND
    ]
    stored_names = {file.path: file.path.name for file in files}
    return [
        input_for(source, identity_of(source), [file_digest(file.path) for file in source.files], stored_names)
        for source in gather_sources(files, site.storage.incoming)
        if not source.files or any(file.path.name in waiting for file in source.files)
    ]


def _name(instance: Instance) -> str:
    series = instance.series_number
    return f"Series {series}, image {instance.number}" if series else f"Image {instance.number}"


def _open_case(register: Register, study: Study, inputs: Sequence[Input]) -> None:
    case = Case(
        id=study.id,
        owner_id=study.sender_id,
        owner_name=study.sender_name,
        upload_sha256=hashlib.sha256("".join(each.sha256 for each in inputs).encode()).hexdigest(),
        simulated=False,
    )
    admit(register, case, inputs, Identity())
    study.case_id = case.id
