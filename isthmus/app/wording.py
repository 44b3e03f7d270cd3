"""Numbers as a physician reads them. None of them claims certainty."""

from isthmus.app.followup.views import day_in_words
from isthmus.models.evidence import wording as evidence_wording
from isthmus.models.evidence.summary import Estimate
from isthmus.models.guidelines.sizes import rounded_mm
from isthmus.models.tasks.catalogue import TASKS


def percent(share: float | None) -> str:
    return "–" if share is None else evidence_wording.percent(share)


def exact_percent(share: float) -> str:
    """For a share that someone set, such as a prevalence."""
    return f"{share * 100:.6g}%"


def of_hundred(share: float) -> str:
    """Completes "Of 100 nodules, …"."""
    if share < 0.01:
        return "fewer than 1 is"
    if share > 0.99:
        return "more than 99 are"
    count = round(share * 100)
    return f"about {count} {'is' if count == 1 else 'are'}"


def percent_range(estimate: Estimate) -> str:
    low, high = percent(estimate.low), percent(estimate.high)
    return low if low == high else f"{low} to {high}"


def decimal_range(estimate: Estimate) -> str:
    return f"{estimate.low:.2f} to {estimate.high:.2f}"


def p_value(p: float) -> str:
    """Three decimals, so that 0.049 and 0.054 do not both read as 0.05."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def points(change: float) -> str:
    """A change of probability, in percentage points."""
    rounded = round(change * 100)
    return f"{rounded:+}".replace("-", "−") if rounded else "0"


def millilitres(volume_ml: float) -> str:
    return f"{volume_ml:.2f} mL" if volume_ml >= 0.1 else f"{volume_ml:.2g} mL"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def label(key: str) -> str:
    words = key.replace("_", " ")
    return words[:1].upper() + words[1:]


def task_title(task: str) -> str:
    return TASKS[task].title if task in TASKS else label(task)


FILTERS = {
    each.__name__: each
    for each in (
        percent,
        exact_percent,
        of_hundred,
        percent_range,
        decimal_range,
        p_value,
        points,
        counted,
        label,
        task_title,
        millilitres,
        rounded_mm,
        day_in_words,
    )
}
