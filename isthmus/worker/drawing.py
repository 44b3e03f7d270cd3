"""A job that adds no result: it draws further pictures for one."""

from collections.abc import Callable

from isthmus.app.cases.tables import StoredResult
from isthmus.app.jobs.claims import Claim
from isthmus.app.site import Site
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.modalities.ultrasound_pictures import draw_frames, draw_heat_map
from isthmus.models.results import UltrasoundResult
from isthmus.models.runtime import Model


def draw(site: Site, claim: Claim, model_of: Callable[[str], Model]) -> str | None:
    """Returns why it could not, if so."""
    path = claim.source.files[0].path
    try:
        if "frames" in claim.options:
            draw_frames(path, claim.options["frames"], claim.derived_folder)
        else:
            with site.database.read() as session:
                result = UltrasoundResult.model_validate(session.get_one(StoredResult, claim.pictures_for).content)
            draw_heat_map(path, result, claim.options["heat_map"], model_of(str(result.model)), claim.derived_folder)
    except UnreadableError as error:
        return str(error)
    return None
