"""Takes a mask file for an MRI exam. One that cannot be this exam's is sent back, and the earlier mark stays."""

import io

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.creation import rerun_input
from isthmus.app.cases.reading import get_case
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.models.inputs.limits import MAX_MASK_BYTES
from isthmus.models.inputs.mri.marks import mark_from_volumes
from isthmus.models.inputs.source import MRI, UnreadableError
from isthmus.models.modalities.mri_result import MriResult


def measure_mask(service: Service, caller: Caller, case_id: str, input_id: int, content: bytes) -> None:
    from isthmus.models.inputs.mri.nifti import read_volumes  # Loads nibabel.

    exam = next((each for each in get_case(service, caller, case_id).inputs if each.id == input_id), None)
    if not exam or exam.kind != MRI:
        raise Problem(404, "The case has no such MRI exam.")
    if not (isinstance(exam.result, MriResult) and exam.result.series):
        raise Problem(409, "A mask needs an exam that has been read. Wait until its analysis has ended.")
    try:
        grid, _, decode = read_volumes(lambda: io.BytesIO(content), max_bytes=MAX_MASK_BYTES)
        mark = mark_from_volumes(grid, decode(), [each.grid for each in exam.result.series if each.kind != "mask"])
    except UnreadableError as error:
        raise Problem(422, f"The mask was not taken. {error}") from None
    rerun_input(service, caller, case_id, input_id, {"mark": mark.model_dump(mode="json")})
