"""The opinions on one case, side by side. Only zones are compared, since each probability has its own prevalence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from isthmus.models.evidence.zones import ZONES
from isthmus.models.results import NODULE_TASK, Opinion, Result
from isthmus.models.tasks.catalogue import TASKS

_MALIGNANCY = ("nodule", "clinical_risk", "mri_malignancy")
_PAPILLARY = ("histology", "fusion")


@dataclass(frozen=True)
class Placed:
    file: int  # The input's place in its case, from 1.
    opinion: Opinion

    def __str__(self) -> str:
        return f"{TASKS[self.opinion.task].title} (file {self.file})"


def by_task(results: Sequence[Result | None]) -> dict[str, list[Placed]]:
    """`results` has one entry per input. Within a task, the most suspicious opinion comes first."""
    placed = [Placed(file, each) for file, result in enumerate(results, 1) if result for each in result.all_opinions()]
    placed.sort(key=lambda each: _suspicion(each.opinion), reverse=True)
    return {task: own for task in TASKS if (own := [each for each in placed if each.opinion.task == task])}


def _suspicion(opinion: Opinion) -> tuple[int, float]:
    return ZONES.index(opinion.zone or "low"), opinion.probabilities.get(opinion.positive_class or "", 0)


def most_suspicious(opinions: dict[str, list[Placed]]) -> Opinion | None:
    """Of those on whether there is a cancer."""
    leading = (opinions[task][0].opinion for task in _MALIGNANCY + _PAPILLARY if task in opinions)
    return max((each for each in leading if each.zone), key=_suspicion, default=None)


def disagreements(opinions: dict[str, list[Placed]]) -> Iterator[str]:
    for task, own in opinions.items():
        # Ultrasound files may show different nodules, so only the most suspicious speaks for the case.
        low = own[0] if task == NODULE_TASK else own[-1]
        # A low chance of papillary carcinoma leaves room for another cancer; a low chance of cancer leaves none.
        rivals = _MALIGNANCY + _PAPILLARY if task in _MALIGNANCY else _PAPILLARY if task in _PAPILLARY else (task,)
        for high in (opinions[rival][0] for rival in rivals if rival in opinions):
            if (high.opinion.zone, low.opinion.zone) == ("high", "low"):
                yield f"{high} is in the high zone, but {low} is in the low zone."
        likeliest = {each.opinion.likeliest: each for each in own if not each.opinion.positive_class}
        if len(likeliest) > 1:
            yield ", but ".join(f"{each} favours {name}" for name, each in likeliest.items()) + "."
