"""Microscope photographs and whole slides."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

from PIL import Image

from isthmus.models.inputs.slide.reader import open_slide
from isthmus.models.inputs.slide.stain import is_stained
from isthmus.models.inputs.slide.values import Progress, Slide
from isthmus.models.inputs.source import SLIDE, Source
from isthmus.models.modalities.slide_result import SlideInspection, SlideOptions, SlideResult
from isthmus.models.request import Request
from isthmus.models.results import Opinion
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import ask
from isthmus.models.tasks.fusion import FUSION_TASK, Fusion, checked_features, fused_opinion
from isthmus.models.tasks.histology.survey import HISTOLOGY_TASK, Survey, histology_opinion, survey
from isthmus.models.tasks.histology.tile_map import TileMap, draw_tile_map
from isthmus.models.tasks.histology.tiling import Specimen
from isthmus.models.tasks.intended_use import at_youngest

OVERVIEW = "overview.jpg"
NO_TISSUE = "This shows no tissue stained with haematoxylin and eosin, so there is nothing to judge."
_OVERVIEW_SHARE_OF_WORK = 0.05


def _open(source: Source) -> closing[Slide]:
    return closing(open_slide([file.path for file in source.files]))


def _inspection(source: Source, slide: Slide) -> SlideInspection:
    return SlideInspection(
        file=source.name,
        kind=SLIDE,
        status="ok",
        microns_per_pixel=slide.microns_per_pixel,
        size=(slide.bounds.width, slide.bounds.height),
        whole_slide=slide.is_whole,
    )


def inspect(source: Source) -> SlideInspection:
    with _open(source) as slide:
        return _inspection(source, slide)


def _stage(report: Progress, start: float, share: float) -> Progress:
    return lambda done: report(start + share * done)


@dataclass
class _Reading:
    """Answers the questions about one specimen, and keeps what is shown beside the answers."""

    specimen: Specimen
    request: Request
    surveys_left: int
    progress: float = _OVERVIEW_SHARE_OF_WORK
    tile_map: TileMap | None = None
    fusion: Fusion | None = None

    def histology(self, model: Model) -> Opinion:
        return histology_opinion(self._survey(model), model)

    def fused(self, model: Model) -> Opinion:
        features = checked_features(self.request.labs, model)
        opinion, self.fusion = fused_opinion(self._survey(model), features, model)
        return opinion

    def _survey(self, model: Model) -> Survey:
        share = (1 - self.progress) / self.surveys_left
        surveyed = survey(self.specimen, model, _stage(self.request.report_progress, self.progress, share))
        self.progress, self.surveys_left = self.progress + share, self.surveys_left - 1
        self.tile_map = self.tile_map or draw_tile_map(surveyed, model.bundle.manifest, self.request.derived_folder)
        return surveyed


def _described(source: Source, specimen: Specimen, options: SlideOptions) -> SlideResult:
    slide, microns = specimen.slide, specimen.microns_per_pixel
    tissue_share = float(specimen.tissue().mean()) if specimen.region.area else 0.0
    return SlideResult(
        **_inspection(source, slide).model_dump(exclude={"microns_per_pixel"}),
        microns_per_pixel=microns,
        pixel_size_stated=options.microns_per_pixel is not None,
        bounds=slide.bounds,
        region=options.region,
        picture=OVERVIEW,
        zoom_steps=list(slide.zoom_steps),
        tissue_share=tissue_share,
        tissue_mm2=microns and tissue_share * specimen.region.area * (microns / 1000) ** 2,
    )


def analyse(source: Source, models: Mapping[str, Model], request: Request) -> SlideResult:
    options = SlideOptions.model_validate(request.options, extra="ignore")
    with _open(source) as slide:
        overview = slide.overview(_stage(request.report_progress, 0, _OVERVIEW_SHARE_OF_WORK))
        if request.derived_folder:
            Image.fromarray(overview).save(request.derived_folder / OVERVIEW, quality=90, subsampling=0)
        region = slide.bounds.intersection(options.region or slide.bounds)
        specimen = Specimen(slide, overview, region, options.microns_per_pixel or slide.microns_per_pixel)
        result = _described(source, specimen, options)
        if not region.area or not is_stained(slide, overview):
            reason = NO_TISSUE if region.area else "The chosen region lies outside the slide."
            return result.model_copy(update={"status": "refused", "reason": reason})

        fuses = FUSION_TASK in models and request.labs is not None
        reading = _Reading(specimen, request, surveys_left=(HISTOLOGY_TASK in models) + fuses)
        patient = at_youngest(slide.patient, request.patient)
        answers = [
            ask(HISTOLOGY_TASK, models, patient, reading.histology),
            ask(FUSION_TASK, models, patient, reading.fused),
        ]
    return result.model_copy(update={"tile_map": reading.tile_map, "fusion": reading.fusion}).with_answers(answers)
