"""Add lab values to a case, or correct them. Earlier results stay, with the values that they read."""

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.queueing import queue_again
from isthmus.app.cases.tables import Case, Input
from isthmus.app.labs.sources import TYPED_NAME
from isthmus.app.patients.register import Register, inputs_of, open_register
from isthmus.app.service import Service
from isthmus.models.analysis import MODALITIES
from isthmus.models.inputs.labs.values import LABS, Labs


def set_labs(service: Service, caller: Caller, case_id: str, labs: Labs) -> int:
    """Runs again whatever depends on them. Returns the place of the case's lab values among its inputs, from 0."""
    with open_register(service) as register:
        return replace_labs(register, case_to_change(register.session, caller, case_id), labs)


def replace_labs(register: Register, case: Case, labs: Labs) -> int:
    """The same within a transaction."""
    session, before = register.session, Labs.model_validate(case.labs or {})
    inputs = list(inputs_of(session, case))
    if not (own := next((each for each in inputs if each.kind == LABS), None)):
        inputs.append(own := Input(case_id=case.id, position=len(inputs), name=TYPED_NAME, kind=LABS, files=[]))
    if labs != before:
        case.labs, own.sha256 = labs.model_dump(mode="json"), labs.digest()
        session.add(own)
        session.flush()
        use_changed = register.changes_intended_use(before.patient, labs.patient)
        stale = [each for each in inputs if each.kind and (use_changed or MODALITIES[each.kind].reads_labs)]
        register.queued.update(queue_again(session, case, each, {}) for each in stale)
    return own.position
