"""Cases whose results are made up, and stored as a worker would store them."""

from isthmus.app.jobs.claims import claim_next, finish
from isthmus.app.registry.versions import active_bundles
from isthmus.models.results import JudgedFrame, Nodule, UltrasoundResult
from tests.support.cases import store_case

BOX = (100, 120, 160, 160)
ELSEWHERE = (400, 300, 480, 350)


def finding(p=0.5, zone="indeterminate", *, frame=0, box=BOX, size_mm=None):
    left, top, right, bottom = box
    return Nodule(
        frame=frame,
        pane=0,
        box=box,
        outline=[(left, (top + bottom) // 2), ((left + right) // 2, top), (right, bottom)],
        score=0.9,
        p_malignant=p,
        p_cohort=p,
        zone=zone,
        votes={"first": p, "second": 0.5},
        size_mm=size_mm,
    )


def result_with(findings, *, model="nodule-1", reasons=(None,), **fields):
    """Frames 0, 10, 20 and so on were judged, one for each of the `reasons`. The cohort had even odds."""
    frames = [
        JudgedFrame(index=10 * n, size=(700, 500), panes=[], picture=f"{n}.jpg", reason=reason)
        for n, reason in enumerate(reasons)
    ]
    overall = findings[0].model_dump(include={"p_malignant", "p_cohort", "zone", "votes"}) if findings else {}
    return UltrasoundResult(
        **{"file": "frame.png", "kind": "ultrasound", "status": "ok", "frames": 1, **overall, **fields},
        model=model,
        prevalence=0.5,
        cohort_prevalence=0.5,
        nodules=findings,
        judged_frames=frames,
    )


def finish_next(service, findings, **fields):
    fields.setdefault("model", active_bundles(service)["nodule"].manifest.version)
    (claim := claim_next(service, "quick", "test")).derived_folder.mkdir()
    assert finish(service, claim, result_with(findings, **fields), {})


def case_of(service, *files, **fields):
    """Each file is a list of findings. Returns the case's id."""
    case_id = store_case(service, *(f"{number}.png" for number in range(len(files))))
    for findings in files:
        finish_next(service, findings, **fields)
    return case_id
