"""A whole slide's tiles for the viewer, cut from the stored slide when they are asked for."""

import io
import math
from functools import lru_cache
from pathlib import Path

from PIL import Image

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Input
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.geometry import Box
from isthmus.models.inputs.slide.reader import open_slide
from isthmus.models.inputs.slide.values import Slide
from isthmus.models.inputs.source import SLIDE, UnreadableError

TILE_PX = 512  # slide-canvas.js counts on it.


@lru_cache(maxsize=4)
def _opened(paths: tuple[Path, ...]) -> Slide:
    """Opening a large slide takes far longer than reading a tile. A stored file never changes."""
    return open_slide(paths)


def slide_tile(site: Site, caller: Caller, case_id: str, input_id: int, *, step: int, column: int, row: int) -> bytes:
    """A JPEG. Tiles count from the top left of the slide's bounds, and each of their pixels spans `step` of its."""
    with site.database.read() as session:
        require_case(session, caller, case_id)
        stored = session.get(Input, input_id)
        if not stored or stored.case_id != case_id or stored.kind != SLIDE:
            raise Problem(404, "The case has no such slide.")
        paths = tuple(site.storage.case_folder(case_id) / file["stored"] for file in stored.files)
    try:
        slide, side = _opened(paths), step * TILE_PX
        left, top = slide.bounds.xmin + column * side, slide.bounds.ymin + row * side
        box = Box(left, top, left + side, top + side).intersection(slide.bounds)
        if step not in slide.zoom_steps or not box.area:
            raise Problem(404, "The slide has no such tile.")
        pixels = slide.read(box, (math.ceil(box.width / step), math.ceil(box.height / step)))
    except UnreadableError as error:
        _opened.cache_clear()  # After one error, OpenSlide fails every read of that handle.
        raise Problem(422, str(error)) from error
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return jpeg.getvalue()
