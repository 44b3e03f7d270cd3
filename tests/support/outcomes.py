"""Analysed cases whose nodules have an outcome."""

import itertools

from sqlalchemy import select

from isthmus.app.cases.tables import Input
from isthmus.app.nodules.tables import Nodule, View
from isthmus.app.outcomes.tables import Outcome
from isthmus.models.guidelines.outcomes import BETHESDA
from tests.models.inputs.samples import dicom
from tests.support.datasets import texture
from tests.support.patients import upload

BOX = [10, 12, 40, 44]
_seeds = itertools.count()


def exam(client, files=1, **tags):
    """A new case of DICOM frames. Returns its id."""
    return upload(client, *(dicom(texture(next(_seeds)), **tags) for _ in range(files)))["id"]


def add_proven_nodule(site, case_id, *results, files=(0,), withdrawn_at=None):
    """Each result is a Bethesda category or a diagnosis. `files` are the places of those that show the nodule."""
    with site.database.write() as session:
        inputs = session.scalars(select(Input.id).filter_by(case_id=case_id).order_by(Input.position)).all()
        number = len(session.scalars(select(Nodule).filter_by(case_id=case_id)).all()) + 1
        entered = {"note": "", "entered_by": "physician", "withdrawn_at": withdrawn_at}
        outcomes = [Outcome(kind="cytology" if r in BETHESDA else "pathology", result=r, **entered) for r in results]
        views = [View(input_id=inputs[place], marks=[{"frame": 0, "pane": 0, "box": BOX}]) for place in files]
        session.add(Nodule(case_id=case_id, number=number, descriptors={}, views=views, outcomes=outcomes))
