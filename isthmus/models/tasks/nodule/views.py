"""Several views of one nodule: which findings show the same thing, and the one opinion that they give."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from pydantic import Field

from isthmus.models.evidence.prevalence import shift_prevalence
from isthmus.models.evidence.zones import Zone, ZoneEdges
from isthmus.models.geometry import Box
from isthmus.models.results import Frozen, Nodule, UltrasoundResult

SAME_PLACE_IOU = 0.3
RULE = (
    "The log-odds are averaged over the frames of each file, and then over the files, so more views never add up. "
    "The evidence was measured on single frames."
)


class NoduleOpinion(Frozen):
    model: str
    simulated: bool = Field(description="True if the model was trained on simulated data")
    p_malignant: float = Field(description="At `prevalence`")
    prevalence: float
    p_cohort: float = Field(description="At `cohort_prevalence`")
    cohort_prevalence: float
    zone: Zone
    votes: dict[str, float]
    views: int = Field(description="How many it rests on")
    p_range: tuple[float, float] = Field(description="The lowest and the highest `p_malignant` of those views")
    views_conflict: bool = Field(description="One view is in the low zone and another in the high one")


def _pooled(by_file: Iterable[Iterable[float]]) -> float:
    def log_odds(p: float) -> float:
        return math.log(max(p, 1e-12) / max(1 - p, 1e-12))

    files = [list(frames) for frames in by_file]
    pooled = 1 / (1 + math.exp(-fmean(fmean(map(log_odds, frames)) for frames in files)))
    # Rounding must not carry a view that lies on a zone's edge across it.
    return min(max(pooled, min(map(min, files))), max(map(max, files)))


def combine(by_file: Sequence[Sequence[Nodule]], result: UltrasoundResult, edges: ZoneEdges | None) -> NoduleOpinion:
    """All the findings come from the model of `result`, and stand at its prevalence."""
    assert result.model and result.prevalence and result.cohort_prevalence
    findings = [each for frames in by_file for each in frames]
    p_cohort = _pooled((each.p_cohort for each in frames) for frames in by_file)
    return NoduleOpinion(
        model=result.model,
        simulated=result.simulated_model,
        p_malignant=shift_prevalence(p_cohort, old=result.cohort_prevalence, new=result.prevalence),
        prevalence=result.prevalence,
        p_cohort=p_cohort,
        cohort_prevalence=result.cohort_prevalence,
        zone=edges.zone_of(p_cohort) if edges else "indeterminate",
        votes={
            member: _pooled((each.votes[member] for each in frames) for frames in by_file)
            for member in findings[0].votes
        },
        views=len(findings),
        p_range=(min(each.p_malignant for each in findings), max(each.p_malignant for each in findings)),
        views_conflict={"low", "high"} <= {each.zone for each in findings},
    )


def pair_up(earlier: Sequence[Box], later: Sequence[Box]) -> dict[int, int]:
    """From indices of `earlier` to those of `later`, one to one and the best overlap first."""
    overlaps = ((a.iou(b), i, j) for i, a in enumerate(earlier) for j, b in enumerate(later))
    pairs: dict[int, int] = {}
    for overlap, i, j in sorted(overlaps, reverse=True):
        if overlap >= SAME_PLACE_IOU and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def tracks(result: UltrasoundResult) -> list[list[int]]:
    """Indices of `result.nodules`, grouped where a finding stays in place from one judged frame to the next."""
    found: list[list[int]] = []
    open_tracks: list[list[int]] = []
    for frame in result.judged_frames:
        here = [index for index, each in enumerate(result.nodules) if each.frame == frame.index]
        pairs = pair_up([result.nodules[i].box for i in here], [result.nodules[t[-1]].box for t in open_tracks])
        open_tracks = [open_tracks[pairs[place]] if place in pairs else [] for place in range(len(here))]
        found += [track for track in open_tracks if not track]
        for track, index in zip(open_tracks, here, strict=True):
            track.append(index)
    return found
