"""How the whole ultrasound pipeline did on one labelled frame."""

import cv2
import numpy as np

from isthmus.models.evidence.cohort import Outcome
from isthmus.models.runtime import Model
from isthmus.models.tasks.nodule.opinion import judge
from isthmus.models.training.dataset import Case
from isthmus.models.training.recipes.nodule.marks import read_case, read_mask

FOUND_FROM_IOU = 0.5


def score_nodule_case(case: Case, model: Model) -> Outcome:
    ultrasound = read_case(case)
    judgement = judge(ultrasound, model)
    nodules, measures = judgement.nodules, {}
    if case.box and not case.box_by_model:
        measures["first_box_overlaps"] = float(bool(nodules) and nodules[0].box.iou(case.box) >= FOUND_FROM_IOU)
    if (true := read_mask(case, ultrasound.frames[0].grey.shape)) is not None and true.any():
        drawn = np.zeros_like(true)
        for nodule in nodules:
            cv2.fillPoly(drawn, [np.array(nodule.outline, np.int32)], 255)
        sizes = np.count_nonzero(drawn) + np.count_nonzero(true)
        measures["outline_dice"] = 2 * np.count_nonzero(drawn & true) / sizes
    if not nodules:
        return Outcome(status="refused" if judgement.refusal else "not_found", measures=measures)
    p_malignant = judgement.overall["p_cohort"]
    return Outcome(status="ok", probabilities=[1 - p_malignant, p_malignant], measures=measures)
