"""A data set's row as a slide with its findings, and how a model scores one. Needs no torch."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from isthmus.models.evidence.cohort import Outcome
from isthmus.models.inputs.intake import files_under
from isthmus.models.inputs.slide.reader import open_slide
from isthmus.models.inputs.slide.stain import is_stained
from isthmus.models.inputs.slide.values import COARSEST_MICRONS_PER_PIXEL, FINEST_MICRONS_PER_PIXEL
from isthmus.models.inputs.table import column_key
from isthmus.models.runtime import Model
from isthmus.models.tasks.fusion import FUSION_TASK, checked_features, fused_opinion
from isthmus.models.tasks.histology.survey import histology_opinion, survey
from isthmus.models.tasks.histology.tiling import Specimen
from isthmus.models.tasks.intended_use import outside_intended_use
from isthmus.models.training.dataset import Case

PIXEL_SIZE_COLUMNS = ("microns_per_pixel", "mpp")


def _stated_pixel_size(case: Case) -> float | None:
    cell = next(filter(None, (case.further.get(column_key(name)) for name in PIXEL_SIZE_COLUMNS)), None)
    if cell is None:
        return None
    try:
        if FINEST_MICRONS_PER_PIXEL <= (microns := float(cell.replace(",", "."))) <= COARSEST_MICRONS_PER_PIXEL:
            return microns
    except ValueError:
        pass
    allowed = f"{FINEST_MICRONS_PER_PIXEL:g} to {COARSEST_MICRONS_PER_PIXEL:g}"
    raise case.fault(f"microns_per_pixel is {cell!r}; give a number from {allowed}.")


def check_cells(case: Case) -> None:
    """So that a slip in a held-out row shows before training, and not after it."""
    case.labs()
    _stated_pixel_size(case)


@contextmanager
def specimen_of(case: Case) -> Iterator[Specimen]:
    if case.file is None:
        raise case.fault("it names no file. Give each row a photograph or a slide.")
    with closing(open_slide([file.path for file in files_under([case.file])])) as slide:
        microns = _stated_pixel_size(case) or slide.microns_per_pixel
        yield Specimen(slide, slide.overview(lambda share: None), slide.bounds, microns)


def score_slide_case(case: Case, model: Model) -> Outcome:
    """A data set says that its files are sections. How many an upload would know as such is measured beside."""
    manifest, labs = model.bundle.manifest, case.labs()
    with specimen_of(case) as specimen:
        if any(outside_intended_use(each, manifest) for each in (labs.patient, specimen.slide.patient)):
            return Outcome(status="refused")
        measures = {"recognised_as_tissue": float(is_stained(specimen.slide, specimen.overview))}
        if manifest.task == FUSION_TASK:
            features = checked_features(labs, model)
            opinion, fusion = fused_opinion(survey(specimen, model), features, model)
            measures["conflict"] = fusion.conflict
        else:
            opinion = histology_opinion(survey(specimen, model), model)
    return Outcome(status="ok", probabilities=list(opinion.probabilities.values()), measures=measures)
