"""What guidelines for adults flag in thyroid lab values. No flag changes a category or a probability."""

from collections.abc import Iterator

from isthmus.models.inputs.labs.catalogue import TESTS, plain
from isthmus.models.inputs.labs.ranges import SiteRanges, level_of
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.results import Frozen

ADULT_YEARS = 18
MEDULLARY_CALCITONIN_PG_ML = 100
# Niederle et al., Thyroid 2020. Where the sex is not known, the lower one holds.
ACTION_CALCITONIN_PG_ML = {"female": 23, "male": 43}

_WHEN_RAISED = {
    "tpoab": "It points to Hashimoto's thyroiditis.",
    "trab": "It points to Graves' disease.",
    "cea": "It is a marker for following medullary cancer, and is higher in smokers.",
}


class Flag(Frozen):
    code: str
    title: str
    text: str
    urgent: bool = False  # It changes what to do next.


def flags_for(labs: Labs, site: SiteRanges) -> list[Flag]:
    def level(key: str) -> str | None:
        """The laboratory knows its assay, so its own mark counts even where our range would not."""
        marked = labs.tests[key].flag if key in labs.tests else None
        return marked if marked in ("low", "high") else level_of(labs, key, site)

    raised = (
        Flag(code=f"{key}_high", title=f"{TESTS[key].title} is raised", text=text)
        for key, text in _WHEN_RAISED.items()
        if level(key) == "high"
    )
    flags = [*_child(labs), *_tsh(labs, level("tsh")), *_calcitonin(labs, level("calcitonin")), *_tg(labs), *raised]
    return sorted(flags, key=lambda flag: not flag.urgent)


def _child(labs: Labs) -> Iterator[Flag]:
    if labs.age_years is not None and labs.age_years < ADULT_YEARS:
        text = "The typical ranges and these flags are for adults. Judge the values by ranges for this age."
        yield Flag(code="child", title=f"The patient is under {ADULT_YEARS}", text=text, urgent=True)


def _tsh(labs: Labs, level: str | None) -> Iterator[Flag]:
    if "tsh" not in labs.tests:
        text = "A low TSH would call for scintigraphy before any FNA (ATA 2015)."
        yield Flag(code="tsh_missing", title="TSH is missing", text=text)
    elif level == "low":
        text = (
            "Scintigraphy comes before FNA: a hot nodule is very rarely cancer and needs none (ATA 2015). "
            "This does not fit a patient on levothyroxine, and the scan is not done in pregnancy."
        )
        yield Flag(code="tsh_low", title="TSH is low", text=text, urgent=True)
    elif level is None and labs.tests["tsh"].comparator not in (">", ">="):
        text = f"“{labs.tests['tsh']}” leaves that open. If it is, scintigraphy comes before FNA (ATA 2015)."
        yield Flag(code="tsh_undecided", title="TSH may be low", text=text, urgent=True)


def _calcitonin(labs: Labs, level: str | None) -> Iterator[Flag]:
    if not (calcitonin := labs.tests.get("calcitonin")):
        return
    action = ACTION_CALCITONIN_PG_ML.get(labs.sex or "", min(ACTION_CALCITONIN_PG_ML.values()))
    others = "Kidney disease, proton-pump inhibitors and autoimmune thyroiditis raise it mildly."
    if calcitonin.is_above(MEDULLARY_CALCITONIN_PG_ML):
        title = f"Calcitonin is over {MEDULLARY_CALCITONIN_PG_ML} pg/mL"
        text = "This strongly suggests medullary cancer, whatever a model says."
        yield Flag(code="calcitonin_very_high", title=title, text=text, urgent=True)
    elif calcitonin.is_below(action) is False:
        limits = "{female} pg/mL in women and {male} in men".format(**ACTION_CALCITONIN_PG_ML)
        text = f"Niederle et al. (2020) act on medullary cancer from {limits}. {others}"
        yield Flag(code="calcitonin_high", title="Calcitonin is at a level to act on", text=text, urgent=True)
    elif level == "high":
        yield Flag(code="calcitonin_raised", title="Calcitonin is raised", text=others)


def _tg(labs: Labs) -> Iterator[Flag]:
    if labs.number("tg") is None and not _undetectable(labs, "tg"):
        return
    if not _undetectable(labs, "tgab"):
        cause = "TgAb has no measured value" if labs.number("tgab") is None else "TgAb is detectable"
        text = f"{cause}. Even within its range it makes Tg read falsely low (Spencer et al. 2011)."
        yield Flag(code="tg_unreliable", title="Tg is unreliable, so a low value does not reassure", text=text)
    text = "It is for follow-up after cancer surgery (ATA 2015)."
    yield Flag(code="tg_not_for_nodules", title="Tg does not assess a nodule", text=text)


def _undetectable(labs: Labs, key: str) -> bool:
    if not (result := labs.tests.get(key)):
        return False
    if result.value is None:
        return plain(result.text) in ("undetectable", "notdetected", "notdetectable")
    return result.comparator in ("<", "<=") or (result.value == 0 and not result.comparator)
