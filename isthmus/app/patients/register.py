"""The register of patients, and all that a case derives from its patient. These work within a transaction."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from isthmus.app.cases.queueing import queue_again
from isthmus.app.cases.tables import Case, Input
from isthmus.app.jobs.tables import Lane
from isthmus.app.patients.ages import age_at, patient_for_models
from isthmus.app.patients.tables import Patient
from isthmus.app.registry.versions import read_active_bundles
from isthmus.app.service import Service
from isthmus.app.worklist.search import index_case
from isthmus.models.bundle import Manifest
from isthmus.models.inputs import source
from isthmus.models.inputs.identity import Identity, contradiction, key_of
from isthmus.models.tasks.intended_use import outside_intended_use


def stated(row: Case | Input) -> Identity:
    return Identity.model_validate(row.identity or {})


def stored(identity: Identity) -> dict[str, object] | None:
    return identity.model_dump(mode="json", exclude_none=True) or None


def inputs_of(session: Session, case: Case) -> Sequence[Input]:
    return session.scalars(select(Input).where(Input.case_id == case.id).order_by(Input.position)).all()


def identity_on(session: Session, case: Case) -> Identity:
    """Its patient's, or else what was sent or typed."""
    if not case.patient_id:
        return stated(case)
    return session.get_one(Patient, case.patient_id).identity.filled_from(stated(case))


@dataclass
class Register:
    service: Service
    session: Session
    queued: Counter[Lane] = field(default_factory=Counter)

    def find(self, identity: Identity) -> Patient | None:
        query = select(Patient).filter_by(**_keys(identity))
        return self.session.scalar(query.with_for_update())

    def find_or_add(self, identity: Identity) -> Patient:
        if not (patient := self.find(identity)):
            # On PostgreSQL, another upload may add the same patient at this moment.
            with suppress(IntegrityError), self.session.begin_nested():
                self.session.add(Patient(id=uuid.uuid4().hex, **_columns(identity)))
            patient = self.find(identity)
        assert patient
        return patient

    def rewrite(self, patient: Patient, identity: Identity, *, but: Case | None = None) -> None:
        """Change what is known of a patient, and refresh their cases `but` one that the caller is changing."""
        if _columns(identity) == _columns(patient.identity):
            return
        for key, value in _columns(identity).items():
            setattr(patient, key, value)
        patient.revision += 1
        for case in self.cases_of(patient):
            if case is not but:
                self.refresh(case)

    def cases_of(self, patient: Patient) -> Sequence[Case]:
        return self.session.scalars(select(Case).filter_by(patient_id=patient.id).with_for_update()).all()

    def derive(self, case: Case, inputs: Sequence[Input]) -> None:
        """Set a case's age and search terms from its identity, its patient and its files."""
        own = identity_on(self.session, case)
        in_files = list(dict.fromkeys(map(stated, inputs)))
        # A file that shows someone else says nothing of this patient's age. Its own job still goes by it.
        if case.hold in ("mixed", "split"):
            of_patient = []
        else:
            of_patient = [each for each in in_files if case.hold or not (own.birth_date and contradiction(own, each))]
        case.age_years = age_at(case.exam_date, [own, *of_patient])
        # Once a case is filed, a wrong name in its files must not list it among that person's cases.
        named = [] if case.hold == "split" else [own] if case.patient_id else [own, *in_files]
        index_case(self.session, case, named, file_name=inputs[0].name)

    def refresh(self, case: Case) -> None:
        """The same after a change. A child's numbers then go, and those of a supposed child come back."""
        inputs, before = inputs_of(self.session, case), patient_for_models(case)
        self.derive(case, inputs)
        if self.changes_intended_use(before, patient_for_models(case)):
            self.queued.update(queue_again(self.session, case, each, {}) for each in inputs if each.kind)

    def changes_intended_use(self, before: source.Patient, after: source.Patient) -> bool:
        """Any model may refuse a patient by age, such as a child, whose earlier number must then go."""
        return any(outside_intended_use(before, each) != outside_intended_use(after, each) for each in self._manifests)

    @cached_property
    def _manifests(self) -> list[Manifest]:
        return [bundle.manifest for bundle in read_active_bundles(self.service, self.session).values()]


@contextmanager
def open_register(service: Service) -> Iterator[Register]:
    """A write transaction. The jobs that it queues are announced after its commit."""
    with service.database.write() as session:
        yield (register := Register(service, session))
    for lane, count in register.queued.items():
        service.dispatcher.announce(lane, count)


def _keys(identity: Identity) -> dict[str, str]:
    return {"identifier_key": key_of(identity.identifier), "issuer_key": key_of(identity.issuer)}


def _columns(identity: Identity) -> dict[str, object]:
    return identity.model_dump(exclude={"age_years", "exam_date"}) | _keys(identity)
