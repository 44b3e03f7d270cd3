"""Add lab values to a case, or correct them. Earlier results stay, with the values that they read."""

from sqlalchemy import select

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.queueing import queue_again
from isthmus.app.cases.tables import Input
from isthmus.app.labs.sources import TYPED_NAME
from isthmus.app.registry.versions import active_bundles
from isthmus.app.service import Service
from isthmus.models.analysis import MODALITIES
from isthmus.models.inputs.labs.values import LABS, Labs
from isthmus.models.tasks.intended_use import outside_intended_use


def set_labs(service: Service, caller: Caller, case_id: str, labs: Labs) -> int:
    """Runs again whatever depends on them. Returns the place of the case's lab values among its inputs, from 0."""
    manifests = [bundle.manifest for bundle in active_bundles(service).values()]
    with service.database.write() as session:
        case = case_to_change(session, caller, case_id)
        before = Labs.model_validate(case.labs or {})
        inputs = list(session.scalars(select(Input).where(Input.case_id == case_id).order_by(Input.position)))
        if not (own := next((each for each in inputs if each.kind == LABS), None)):
            inputs.append(own := Input(case_id=case_id, position=len(inputs), name=TYPED_NAME, kind=LABS, files=[]))
        position = own.position
        if labs == before:
            return position
        case.labs, own.sha256 = labs.model_dump(mode="json"), labs.digest()
        session.add(own)
        session.flush()
        # Any model may refuse a patient by age, such as a child, whose earlier number must then go.
        use_changed = any(
            outside_intended_use(before.patient, each) != outside_intended_use(labs.patient, each) for each in manifests
        )
        stale = [each for each in inputs if each.kind and (use_changed or MODALITIES[each.kind].reads_labs)]
        lanes = [queue_again(session, case, each, {}) for each in stale]
    for lane in set(lanes):
        service.dispatcher.announce(lane, lanes.count(lane))
    return position
