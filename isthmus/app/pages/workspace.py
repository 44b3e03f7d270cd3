"""What the templates of the physician's workspace need besides the exam."""

from typing import get_args

from isthmus.app.exams.neck import NodeFeature, NodeLevel
from isthmus.app.exams.views import ExamView
from isthmus.app.nodules.diagram import diagram_svg
from isthmus.app.nodules.views import NoduleView
from isthmus.models.guidelines import acr, outcomes, wording
from isthmus.models.guidelines.systems import ADULTS_ONLY

CLINICAL = {
    "ADULTS_ONLY": ADULTS_ONLY,
    "BETHESDA": outcomes.BETHESDA,
    "PATHOLOGY": outcomes.PATHOLOGY,
    "POINTS": acr.POINTS,
    "NODE_LEVELS": get_args(NodeLevel),
    "NODE_FEATURES": get_args(NodeFeature),
    "advice": wording.advice,
    "descriptor": wording.descriptor,
    "diagram": diagram_svg,
}


def shown_nodule(exam: ExamView, *, number: int, file: int, finding: int) -> NoduleView | None:
    """The one asked for, or else the one in the picture, or else the first."""
    in_picture = (
        nodule
        for nodule in exam.nodules
        for view in nodule.views
        if view.file == file and finding in (0, *view.findings)
    )
    return exam.nodule(number) or next(in_picture, None) or next(iter(exam.nodules), None)
