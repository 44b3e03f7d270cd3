"""One opinion for an ultrasound file on a question with classes of its own: gland pattern or carcinoma subtype."""

from functools import partial

import numpy as np

from isthmus.models.inputs.ultrasound.values import Ultrasound
from isthmus.models.results import Opinion
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import RefusalError, calibrated_opinion
from isthmus.models.tasks.classifier.preprocessing import CLASSIFIER, View
from isthmus.models.tasks.classifier.voting import average_probabilities, member_logits
from isthmus.models.tasks.nodule.corrections import UltrasoundOptions, corrected
from isthmus.models.tasks.nodule.finding import find_regions
from isthmus.models.tasks.nodule.outlines import box_around
from isthmus.models.tasks.nodule.survey import survey

GLAND_PATTERN, SUBTYPE = "gland_pattern", "subtype"
NO_NODULE = "No nodule was found, so there is nothing to give a subtype for. This does not mean benign."


class NothingFoundError(RefusalError):
    """The question is about a nodule, and the finder saw none."""


def classify(
    ultrasound: Ultrasound, model: Model, *, gated: bool = True, corrections: UltrasoundOptions | None = None
) -> Opinion:
    """Averages over the scans that the gate lets through; for a subtype, over those that show a nodule."""
    manifest, aspect = model.bundle.manifest, ultrasound.pixel_aspect
    view = View.model_validate(manifest.preprocessing[CLASSIFIER])
    surveyed = survey(ultrasound, manifest, partial(find_regions, model=model, gated=gated))
    if surveyed.refusal:
        raise RefusalError(surveyed.refusal)

    votes = []
    for scan in (scan for frame in corrected(surveyed, corrections).frames for scan in frame):
        if scan.found or manifest.task == GLAND_PATTERN:
            pixels = scan.frame.panes[scan.pane].box.crop(scan.frame.grey)
            nodule = box_around(scan.found[0].outline, pixels.shape[::-1]) if scan.found else None
            votes.append(member_logits(pixels, nodule, aspect, view, model))
    if not votes:
        raise NothingFoundError(NO_NODULE)
    by_member = {member: np.mean([vote[member] for vote in votes], axis=0) for member in votes[0]}
    return calibrated_opinion(manifest, average_probabilities(by_member.values()), by_member)
