"""From an exam to its codes. What was not entered is left out."""

from collections.abc import Iterator

from isthmus.app.cases.tables import Case
from isthmus.app.cases.views import CaseView, InputView
from isthmus.app.exams.views import ExamView
from isthmus.app.followup.views import History
from isthmus.app.nodules.views import NoduleView, ViewOfNodule
from isthmus.app.reports.coded import (
    NODULE,
    THYROID,
    Code,
    Coded,
    Evaluation,
    File,
    Finding,
    LabResult,
    Outline,
    Quantity,
    Risk,
    derived_id,
    own_code,
    snomed,
)
from isthmus.app.reports.drafting import size_of
from isthmus.app.reports.opinions import name_of
from isthmus.app.wording import label, task_title
from isthmus.models.guidelines import wording
from isthmus.models.guidelines.descriptors import GROUPS
from isthmus.models.guidelines.sizes import rounded_mm
from isthmus.models.inputs.identity import Identity, contradiction, key_of
from isthmus.models.inputs.labs.catalogue import TESTS
from isthmus.models.modalities.labs import LabsResult
from isthmus.models.modalities.mri_result import MriResult
from isthmus.models.results import NODULE_TASK, Opinion
from isthmus.models.tasks.nodule.views import NoduleOpinion

_SITES = {
    "right": snomed("29565003", "Right lobe of thyroid"),
    "left": snomed("79163004", "Left lobe of thyroid"),
    "isthmus": snomed("40867004", "Thyroid isthmus"),
}
_DIAMETERS = snomed("410668003", "Length"), snomed("103355008", "Width"), snomed("131197000", "Depth")
_LARGEST, _VOLUME = snomed("103339001", "Long axis"), snomed("118565006", "Volume")
_EXTENTS = own_code("box_width", "Width in the picture"), own_code("box_height", "Height in the picture")
_YES, _NO = snomed("373066001", "Yes"), snomed("373067005", "No")
_IN_EVERY_OPINION = {"model", "simulated", "prevalence", "cohort_prevalence", "zone"}
# Those for the catalogue's standard units: FT4 and FT3 have other codes by mass.
_LOINC = {
    "tsh": "3016-3",
    "ft4": "14920-3",
    "ft3": "14928-6",
    "tg": "3013-0",
    "tgab": "8098-6",
    "tpoab": "8099-4",
    "trab": "5385-0",
    "calcitonin": "1992-7",
    "cea": "2039-6",
}


def is_same_patient(stated: Identity, patient: Identity) -> bool:
    """A record goes by its ID, so with the same ID a misspelt name makes no other patient."""
    if stated.identifier:
        issuers = {key_of(each.issuer) for each in (stated, patient) if each.issuer}
        return key_of(stated.identifier) == key_of(patient.identifier) and len(issuers) < 2
    return not contradiction(stated, patient)


def coded(case: Case, patient: Identity, results: CaseView, exam: ExamView, history: History | None) -> Coded:
    def names_the_patient(file: InputView) -> bool:
        return case.hold not in ("mixed", "split") and is_same_patient(file.identity or Identity(), patient)

    return Coded(
        files=[
            File(input_id=each.id, kind=each.kind, names_the_patient=names_the_patient(each)) for each in results.inputs
        ],
        findings=[
            *(_nodule(case.id, each, history) for each in exam.nodules),
            *(_loose(case.id, each) for each in exam.ungrouped),
            *_neck(exam),
            *_of_files(results),
        ],
        labs=[lab for each in results.results if isinstance(each, LabsResult) for lab in _labs(each)],
    )


def _evaluation(name: str, title: str, value: str, meaning: str) -> Evaluation:
    return Evaluation(name=own_code(name, title), value=own_code(value, meaning))


def _nodule(case_id: str, nodule: NoduleView, history: History | None) -> Finding:
    first = history and history.nodule(nodule.number).appearances[0]
    acr = nodule.guidelines.acr
    views = sorted(nodule.views, key=lambda view: view.plane != "transverse")
    return Finding(
        key=f"nodule-{nodule.number}",
        title=f"Nodule {nodule.number}",
        track=derived_id(first.case_id, first.number) if first else derived_id(case_id, nodule.number),
        kind=NODULE,
        site=_SITES.get(nodule.side or "", THYROID),
        level=own_code(nodule.level, f"{nodule.level} third") if nodule.level and nodule.side != "isthmus" else None,
        summary=f"Place: {nodule.place or 'not entered'}. Size: {size_of(nodule)}."
        + f" {acr.system}: {acr.category}." * bool(acr.category),
        remarks=list(filter(None, [nodule.opinion_note, nodule.disagreement])),
        outlines=[outline for view in views for outline in _outline(view)],
        quantities=list(_quantities(nodule)),
        evaluations=[*_descriptors(nodule), *_categories(nodule)],
        risks=_nodule_risks(nodule.opinion),
    )


def _quantities(nodule: NoduleView) -> Iterator[Quantity]:
    sizes = zip((*_DIAMETERS, _LARGEST), (*nodule.size.all_mm, nodule.confirmed_mm), strict=True)
    yield from (Quantity(name=name, value=mm, unit="mm") for name, mm in sizes if mm)
    if nodule.size.volume_ml:
        yield Quantity(name=_VOLUME, value=float(f"{nodule.size.volume_ml:.4g}"), unit="mL")
    if (points := nodule.guidelines.acr.points) is not None:
        yield Quantity(name=own_code("acr_points", f"{nodule.guidelines.acr.system} points"), value=points, unit="1")


def _descriptors(nodule: NoduleView) -> Iterator[Evaluation]:
    if nodule.size.largest_mm:
        name = own_code("size_confirmed", "Largest diameter confirmed by a physician")
        yield Evaluation(name=name, value=_YES if nodule.confirmed_mm else _NO)
    for group in (*GROUPS, "features"):
        chosen = getattr(nodule.descriptors, group)
        values = ["none"] if group == "foci" and chosen == () else [chosen] if isinstance(chosen, str) else chosen
        for value in values or ():
            yield _evaluation(group, label(wording.descriptor(group)), value, wording.descriptor(value, group))


def _categories(nodule: NoduleView) -> Iterator[Evaluation]:
    for key, each in nodule.guidelines:
        if each.category:
            yield _evaluation(
                f"{key}_category", f"{each.system} category", each.category, wording.descriptor(each.category)
            )
        if each.advice:
            # ACR's limit of two biopsies, a suspicious node and a low TSH act on the impression only.
            title = f"{each.system} advice for this nodule alone"
            yield _evaluation(f"{key}_advice", title, each.advice, wording.advice(each.advice))


def _outline(view: ViewOfNodule) -> Iterator[Outline]:
    if view.picture and len(view.picture.outline) > 2:
        sizes = zip(_EXTENTS, view.picture.size_mm or (), strict=False)
        extent = [Quantity(name=name, value=rounded_mm(mm), unit="mm") for name, mm in sizes]
        yield Outline(input_id=view.input_id, frame=view.picture.frame, points=view.picture.outline, quantities=extent)


def loose_key(view: ViewOfNodule) -> str:
    return f"file-{view.file}-finding-{view.findings[0]}"


def _loose(case_id: str, view: ViewOfNodule) -> Finding:
    return Finding(
        key=loose_key(view),
        title=name_of(view),
        track=derived_id(case_id, loose_key(view)),
        kind=own_code("model_finding", "Finding of the model, assigned to no nodule"),
        outlines=list(_outline(view)),
        risks=_nodule_risks(view.opinion),
    )


def _neck(exam: ExamView) -> Iterator[Finding]:
    if found := exam.neck.finding:
        yield Finding(
            key="neck",
            title="Lymph nodes",
            track=derived_id(exam.case_id, "neck"),
            kind=own_code("neck", "Lymph nodes of the neck"),
            site=snomed("81105003", "Cervical lymph node"),
            evaluations=[_evaluation("neck_finding", "Lymph nodes", found, found.replace("_", " "))],
        )


def _of_files(case: CaseView) -> Iterator[Finding]:
    for file, each in enumerate(case.inputs, 1):
        if (result := each.result) and ((quantities := list(_mri_quantities(each))) or result.opinions):
            yield Finding(
                key=f"file-{file}",
                title=f"File {file}",
                track=derived_id(case.id, "file", file),
                kind=own_code(str(result.kind), f"Result of one input ({result.kind})"),
                category="laboratory" if result.kind in ("labs", "slide") else "imaging",
                quantities=quantities,
                risks=[_risk(opinion) for opinion in result.opinions],
            )


def _mri_quantities(file: InputView) -> Iterator[Quantity]:
    if isinstance(file.result, MriResult) and (marked := file.result.nodule):
        yield Quantity(name=_VOLUME, value=float(f"{marked.volume_ml:.4g}"), unit="mL")
        for fit in marked.adc[:1]:
            name = own_code("adc_median", "Median ADC of the marked nodule")
            yield Quantity(name=name, value=float(f"{fit.median:.4g}"), unit="mm2/s")


def _nodule_risks(opinion: NoduleOpinion | None) -> list[Risk]:
    if not opinion:
        return []
    return [
        Risk(
            task=own_code(NODULE_TASK, task_title(NODULE_TASK)),
            probabilities={"malignant": opinion.p_malignant},
            cohort_probability=opinion.p_cohort,
            **opinion.model_dump(include=_IN_EVERY_OPINION),
        )
    ]


def _risk(opinion: Opinion) -> Risk:
    positive = opinion.positive_class
    return Risk(
        task=own_code(opinion.task, task_title(opinion.task)),
        probabilities={positive: opinion.probabilities[positive]} if positive else opinion.probabilities,
        cohort_probability=opinion.cohort_probabilities[positive] if positive else None,
        **opinion.model_dump(include=_IN_EVERY_OPINION),
    )


def _labs(result: LabsResult) -> Iterator[LabResult]:
    for key, value in result.labs.tests.items() if result.labs else ():
        judged = result.assessments[key]
        yield LabResult(
            test=Code(scheme="LN", value=_LOINC[key], meaning=TESTS[key].title),
            result=value,
            level=judged.level,
            reference=judged.reference,
            reference_is_typical=judged.reference_source == "typical",
        )
