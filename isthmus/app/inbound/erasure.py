"""A study that is a case goes with that case. This erases those that are none yet."""

from sqlalchemy import select

from isthmus.app.inbound.receiving import patient_of
from isthmus.app.inbound.tables import Study
from isthmus.app.site import Site
from isthmus.models.inputs.identity import Identity, key_of


def erase_waiting(site: Site, patient: Identity) -> int:
    """By patient ID and issuer. Returns how many studies it erased."""
    if not patient.identifier:
        return 0
    with site.database.write() as session:
        waiting = session.scalars(select(Study).filter_by(case_id=None).with_for_update())
        erased = [each for each in waiting if _keys(patient_of(each)) == _keys(patient)]
        for study in erased:
            session.delete(study)
    for study in erased:
        site.storage.discard(site.storage.case_folder(study.id))
    return len(erased)


def _keys(identity: Identity) -> tuple[str, str]:
    return key_of(identity.identifier), key_of(identity.issuer)
