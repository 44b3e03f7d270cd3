"""A DICOM slide is a series with a file for each level, and often one each for its label and macro picture."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from isthmus.models.inputs import dicom
from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.slide.whole import WholeSlide
from isthmus.models.inputs.source import UnreadableError


def open_series(paths: Sequence[Path]) -> WholeSlide:
    """OpenSlide takes in every file of the series that lies beside the one it opens, so it gets its own folder."""
    with failing_as_damaged("DICOM slide"):
        headers = {path: dicom.read_header(path) for path in paths}
        # The third value of Image Type is VOLUME, LABEL, OVERVIEW or THUMBNAIL (PS3.3 C.8.12.4.1.1).
        levels = {each.SOPInstanceUID: path for path, each in headers.items() if "VOLUME" in each.get("ImageType", ())}
        if not levels:
            raise UnreadableError(
                "This holds no level of a slide, only a picture such as its label, which is never shown. "
                "Upload all the files of the slide's series together."
            )
        if len({headers[path].get("SeriesInstanceUID") for path in levels.values()}) > 1:
            raise UnreadableError("These DICOM files belong to several slides. Give each slide a folder of its own.")
        patient = dicom.patient_of(headers[next(iter(levels.values()))])
    with ExitStack() as resources:
        folder = Path(resources.enter_context(TemporaryDirectory(prefix="isthmus-slide-")))
        for number, path in enumerate(levels.values()):
            (folder / str(number)).symlink_to(path.resolve())
        return WholeSlide(folder / "0", patient, resources.pop_all())
