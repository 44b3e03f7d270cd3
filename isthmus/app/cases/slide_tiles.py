"""A whole slide's tiles for the viewer, cut from the stored slide when they are asked for."""

import io
import math
from functools import lru_cache
from pathlib import Path

from PIL import Image

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import get_case
from isthmus.app.cases.tables import Input
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.geometry import Box
from isthmus.models.inputs.slide.reader import open_slide
from isthmus.models.inputs.slide.values import Slide
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.modalities.slide_result import SlideResult

TILE_PX = 512  # slide-canvas.js counts on it.
_NO_SUCH_TILE = "The case has no such slide, or the slide no such tile."


@lru_cache(maxsize=4)
def _opened(paths: tuple[Path, ...]) -> Slide:
    """Opening a large slide takes far longer than reading a tile. A stored file never changes."""
    return open_slide(paths)


def close_slides() -> None:
    """An open slide would keep an erased file on the disk."""
    _opened.cache_clear()


def slide_tile(site: Site, caller: Caller, case_id: str, input_id: int, *, step: int, column: int, row: int) -> bytes:
    """A JPEG. Tiles count from the top left of the slide's bounds, and each of their pixels spans `step` of its."""
    result = next((each.result for each in get_case(site, caller, case_id).inputs if each.id == input_id), None)
    # The web process decodes only a slide that a worker has read, and survived.
    if not isinstance(result, SlideResult) or step not in result.zoom_steps:
        raise Problem(404, _NO_SUCH_TILE)
    with site.database.read() as session:
        stored = session.get_one(Input, input_id)
        paths = tuple(site.storage.case_folder(case_id) / file["stored"] for file in stored.files)
    try:
        slide, side = _opened(paths), step * TILE_PX
        left, top = slide.bounds.xmin + column * side, slide.bounds.ymin + row * side
        box = Box(left, top, left + side, top + side).intersection(slide.bounds)
        if not box.area:
            raise Problem(404, _NO_SUCH_TILE)
        pixels = slide.read(box, (math.ceil(box.width / step), math.ceil(box.height / step)))
    except UnreadableError as error:
        _opened.cache_clear()  # After one error, OpenSlide fails every read of that handle.
        raise Problem(422, str(error)) from error
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return jpeg.getvalue()
