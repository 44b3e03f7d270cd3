"""Which question a data set's labels answer."""

from dataclasses import dataclass

from isthmus.models.results import NODULE_TASK
from isthmus.models.tasks.classifier.opinion import SUBTYPE
from isthmus.models.training.dataset import LABELS, Dataset, DatasetError
from isthmus.models.training.evaluation import require_every_class
from isthmus.models.training.recipes.nodule.examples import CLASSES, FURTHER_LABELS

NO_CARCINOMA = {"benign", "normal"}


@dataclass(frozen=True)
class Question:
    task: str
    classes: tuple[str, ...]


def _question(dataset: Dataset, own_task: str) -> Question:
    labels = {case.label for case in dataset.cases}
    if not labels.issuperset(CLASSES):
        if own_task == SUBTYPE and (odd := sorted(labels & NO_CARCINOMA)):
            raise DatasetError(
                f'A subtype is given "if this is a carcinoma", so {odd[0]} cannot be one. '
                "Leave those cases out, or label all cases benign or malignant."
            )
        return Question(own_task, tuple(sorted(labels)))
    if stray := next((case for case in dataset.cases if case.label not in (*CLASSES, *FURTHER_LABELS)), None):
        raise DatasetError(
            f"Line {stray.line} of {LABELS} has the label {stray.label!r} beside benign and malignant. "
            "Give it one of those, or leave it out."
        )
    return Question(NODULE_TASK, CLASSES)


def question_of(dataset: Dataset, own_task: str) -> Question:
    """Benign and malignant ask about a nodule's malignancy; any other labels are the classes of `own_task`."""
    question = _question(dataset, own_task)
    for split in ("train", "val", "test"):
        if cases := dataset.split(split):
            require_every_class(cases, question.classes, f"the {split} split")
    return question
