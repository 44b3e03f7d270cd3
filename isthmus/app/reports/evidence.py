"""How far a model's opinions on this case can be trusted, as a table and curves."""

import math
from collections.abc import Callable, Sequence

from isthmus.app.reports.opinions import Mark
from isthmus.app.reports.views import Figure, ModelEvidence
from isthmus.app.wording import counted, decimal_range, exact_percent, label, percent, percent_range, task_title
from isthmus.models.bundle import Bundle, Manifest
from isthmus.models.evidence.summary import ROLE_TITLES, ClassEvidence, CohortEvidence, Estimate
from isthmus.models.evidence.zones import ZONES

# On a report, "Same hospital" would be read as the one that it comes from.
_ROLES = {**ROLE_TITLES, "same_hospital": "The training hospital"}
_MEASURED = "Measured on cases that the model never saw. Ranges are 95% intervals."
_EDGES = {"low_below": "Indeterminate or high as positive", "high_from": "High alone as positive"}


def evidence_of(bundle: Bundle, marks: Sequence[Mark], site_prevalence: float | None) -> ModelEvidence:
    manifest, cohorts = bundle.manifest, bundle.evidence.cohorts
    prevalence = site_prevalence or manifest.cohort_prevalence
    lines = ["SIMULATED: trained and measured on simulated data."] * manifest.simulated
    lines += [manifest.intended_use, _MEASURED if cohorts else "It has not been measured on unseen cases."]
    if cohorts and prevalence and manifest.zone_edges and marks:
        at = exact_percent(prevalence) if site_prevalence else f"{percent(prevalence)}, the training cohort's"
        lines[-1] += f" Predictive values and shares hold at a prevalence of {at}."
    columns = [_measures(each, manifest, marks, prevalence) for each in cohorts]
    names = dict.fromkeys(name for column in columns for name in column)
    positive = manifest.positive_class
    return ModelEvidence(
        version=manifest.version,
        checksum=bundle.checksum,
        title=task_title(manifest.task),
        lines=lines,
        table=[
            ["Measure", *(f"{_ROLES[each.role]} ({each.name}, {counted(each.n, 'case')})" for each in cohorts)],
            *([name, *(column.get(name, "–") for column in columns)] for name in names),
        ],
        curves=[_curve(each.classes[positive], _ROLES[each.role], marks) for each in cohorts if positive and marks],
    )


def _estimate(value: Estimate) -> str:
    return f"{percent(value.value)} ({percent_range(value)})"


def _measures(
    cohort: CohortEvidence, manifest: Manifest, marks: Sequence[Mark], prevalence: float | None
) -> dict[str, str]:
    rows = {"Area under the ROC curve": f"{cohort.auc.value:.2f} ({decimal_range(cohort.auc)})"}
    if not (manifest.positive_class and prevalence):
        return rows
    positive, seen = manifest.positive_class, cohort.classes[manifest.positive_class]
    for zone in ZONES:
        if zone in cohort.zones and any(mark.zone == zone for mark in marks):
            share = cohort.zones[zone].positive_share(prevalence)
            rows[f"Share {positive} in the {zone} zone"] = _estimate(share) if share else "no case fell there"
    for key, edge in cohort.edges.items() if marks else ():
        predictive = [_estimate(each) if each else "–" for each in edge.predictive_values(prevalence)]
        rows[_EDGES[key]] = (
            f"sensitivity {_estimate(edge.sensitivity)}\nspecificity {_estimate(edge.specificity)}\n"
            "PPV {}\nNPV {}".format(*predictive)
        )
    missed = seen.refused + seen.not_found
    share_missed = f" ({percent(missed / seen.cases)})" if missed else ""
    return rows | {f"{label(positive)} cases refused or not found": f"{missed} of {seen.cases}{share_missed}"}


def _curve(seen: ClassEvidence, title: str, marks: Sequence[Mark]) -> Figure:
    def points(false_rates: Sequence[float], true_rates: Sequence[float]) -> str:
        pairs = zip(false_rates, true_rates, strict=True)
        return " ".join(dict.fromkeys(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in pairs))

    roc, band = seen.roc, seen.roc_band
    around = points([*band.false_positive_rate, *reversed(band.false_positive_rate)], [*band.high, *reversed(band.low)])
    dots = "".join(
        f'<circle cx="{100 * x:.1f}" cy="{100 - 100 * y:.1f}" r="2.8" fill="#fff" stroke="#16232e" stroke-width="1.4"/>'
        for x, y in dict.fromkeys(roc.place_of(mark.p_cohort) for mark in marks)
    )
    numbers = _numbers(roc.place_of, marks)
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-14 -5 120 120" role="img" aria-label="ROC curve">'
        f'<polygon points="{around}" fill="#d3e7ea"/>'
        '<path d="M0 0H100V100H0ZM0 100L100 0" fill="none" stroke="#c3cdd5" stroke-width="0.5"/>'
        f'<polyline points="0,100 {points(roc.false_positive_rate, roc.true_positive_rate)}" fill="none" '
        f'stroke="#0f6674" stroke-width="1.2"/>{dots}{numbers}<g font-size="7" fill="#55646f" text-anchor="middle">'
        '<text x="50" y="110">1 − specificity</text><text x="-4" y="110">0</text><text x="99" y="110">1</text>'
        '<text x="-7" y="5">1</text><text transform="translate(-5 50) rotate(-90)">Sensitivity</text></g></svg>'
    )
    named = ", with its nodule's number" * bool(numbers)
    return Figure(svg=svg, caption=f"{title}. A circle is an opinion on this case{named}.")


def _numbers(place_of: Callable[[float], tuple[float, float]], marks: Sequence[Mark]) -> str:
    """Nodules that lie close together on the curve share a label."""
    labels: dict[tuple[float, float], list[str]] = {}
    for mark in marks:
        if mark.name.startswith("Nodule ") and len(marks) > 1:
            here = place_of(mark.p_cohort)
            near = next((each for each in labels if math.dist(each, here) < 0.1), here)
            labels.setdefault(near, []).append(mark.name.removeprefix("Nodule "))
    return "".join(
        f'<text x="{min(100 * x + 4, 92):.1f}" y="{min(110 - 100 * y, 98):.1f}" font-size="8" fill="#16232e">'
        f"{', '.join(names)}</text>"
        for (x, y), names in labels.items()
    )
