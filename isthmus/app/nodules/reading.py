"""One nodule, from its row and its findings."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from isthmus.app.jobs.tables import UNFINISHED
from isthmus.app.nodules.findings import Sighting
from isthmus.app.nodules.measuring import DIAMETERS, diameters, measured_shape
from isthmus.app.nodules.tables import Nodule
from isthmus.app.nodules.views import NoduleView, Picture, ViewOfNodule
from isthmus.app.outcomes.views import OutcomeView, in_order, truth_of
from isthmus.models import results
from isthmus.models.bundle import Bundle
from isthmus.models.guidelines.descriptors import Descriptors
from isthmus.models.guidelines.systems import assess_all, disagreement
from isthmus.models.results import CORRECTED_BOXES
from isthmus.models.tasks.nodule.views import RULE, NoduleOpinion, combine

# Gives the opinion on some findings of one model, or None where none may be shown.
Judge = Callable[[Sequence[Sighting]], NoduleOpinion | None]


def no_opinion(sightings: Sequence[Sighting]) -> None:
    return None


def judge_with(bundle_of: Callable[[str], Bundle]) -> Judge:
    def judge(sightings: Sequence[Sighting]) -> NoduleOpinion:
        by_file: dict[int, list[results.Nodule]] = defaultdict(list)
        for each in sightings:
            by_file[each.file] += each.findings
        result = sightings[0].result
        return combine(list(by_file.values()), result, bundle_of(str(result.model)).manifest.zone_edges)

    return judge


def read_view(sighting: Sighting, judge: Judge) -> ViewOfNodule:
    found = bool(sighting.indices)
    return ViewOfNodule(
        input_id=sighting.input.id,
        file=sighting.file,
        plane=sighting.view.plane if sighting.view else None,
        state="found" if found else "pending" if sighting.input.status in UNFINISHED else "lost",
        findings=[index + 1 for index in sighting.indices],
        picture=_picture(sighting) if found else None,
        opinion=judge([sighting]) if found else None,
    )


def _picture(sighting: Sighting) -> Picture:
    result, finding = sighting.result, sighting.largest
    frame = next(each for each in result.judged_frames if each.index == finding.frame)
    return Picture(
        url=f"{sighting.input.files_url}{frame.picture}",
        result_id=sighting.input.result_id,
        finding=sighting.indices[sighting.findings.index(finding)] + 1,
        letter=result.letter_of(finding) if len(result.nodules) > 1 else None,
        size=frame.size,
        pixel_aspect=result.pixel_aspect,
        **finding.model_dump(include={"frame", "pane", "box", "outline", "size_mm", "drawn", "scale_by_physician"}),
    )


def _opinion(sightings: Sequence[Sighting], judge: Judge) -> tuple[NoduleOpinion | None, str | None]:
    if any(each.input.status in UNFINISHED for each in sightings):
        return None, "One of its views is being analysed again."
    if not (found := [each for each in sightings if each.indices]):
        return None, "No finding shows this nodule, so the model gives no opinion. That does not mean benign."
    # Two models' probabilities have different evidence, so they are never averaged.
    newest = max(found, key=lambda each: each.input.result_id or 0).result.model
    alike = [each for each in found if each.result.model == newest]
    if not (opinion := judge(alike)):
        return None, None
    notes = [RULE] * (opinion.views > 1)
    if any(finding.drawn for each in alike for finding in each.findings):
        notes.append(CORRECTED_BOXES)
    if len(alike) < len(found):
        notes.append(f"Views that another model than {newest} judged are left out until they are analysed again.")
    return opinion, " ".join(notes) or None


def read_nodule(nodule: Nodule, sightings: Sequence[Sighting], judge: Judge, *, child: bool) -> NoduleView:
    size = diameters(nodule, sightings)
    confirmed_mm = nodule.confirmed_mm if nodule.confirmed_mm == size.largest_mm else None
    measured = [name for name in DIAMETERS if getattr(size, name) and not getattr(nodule, name)]
    descriptors = Descriptors.model_validate(nodule.descriptors)
    if not descriptors.shape and (shape := measured_shape(size, sightings)):
        descriptors = descriptors.model_copy(update={"shape": shape})
        measured.append("shape")
    guidelines = assess_all(descriptors, confirmed_mm, child=child)
    opinion, note = (None, "The model is for adults, so it gives no opinion.") if child else _opinion(sightings, judge)
    return NoduleView(
        id=nodule.id,
        number=nodule.number,
        side=nodule.side,
        level=nodule.level,
        views=[read_view(each, judge) for each in sightings],
        size=size,
        confirmed_mm=confirmed_mm,
        descriptors=descriptors,
        measured=measured,
        guidelines=guidelines,
        opinion=opinion,
        opinion_note=note,
        disagreement=disagreement(opinion.zone if opinion else None, guidelines),
        outcomes=[OutcomeView.model_validate(each) for each in in_order(nodule.outcomes)],
        truth=truth_of(nodule.outcomes),
    )
