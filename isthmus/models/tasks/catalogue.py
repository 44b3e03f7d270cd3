"""The clinical questions. Each has its own models, classes and evidence."""

from dataclasses import dataclass

from isthmus.models.results import NODULE_TASK


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    title: str
    question: str
    kind: str  # Of the input that it is asked about.
    on_request: bool = False  # Runs only when `Request.options["tasks"]` names it.


TASKS = {
    task.name: task
    for task in [
        Task(name=NODULE_TASK, title="Nodule malignancy", question="Is this nodule malignant?", kind="ultrasound"),
        Task(
            name="gland_pattern",
            title="Gland pattern",
            question="Which pattern does the gland show?",
            kind="ultrasound",
        ),
        Task(
            name="subtype",
            title="Carcinoma subtype",
            question="If this is a carcinoma, which subtype is it?",
            kind="ultrasound",
            on_request=True,
        ),
        Task(name="mri_malignancy", title="MRI malignancy", question="Is the marked nodule malignant?", kind="mri"),
        Task(name="histology", title="Histology", question="Is this papillary carcinoma?", kind="slide"),
        Task(name="clinical_risk", title="Clinical risk", question="Is this nodule malignant?", kind="labs"),
        Task(
            name="fusion",
            title="Slide and clinical findings, fused",
            question="Is this papillary carcinoma?",
            kind="slide",
        ),
    ]
}
