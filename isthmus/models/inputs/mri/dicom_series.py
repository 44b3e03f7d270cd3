"""Stacks a DICOM series by its slices' positions. File names and instance numbers are never asked."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset

from isthmus.models.inputs.dicom_frames import decode_files
from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.mri.diffusion import nominal_b_values
from isthmus.models.inputs.mri.grid import SAME_PLACE_VOXELS, Grid, Turn
from isthmus.models.inputs.mri.series_kinds import anatomical_kind, derived_kind
from isthmus.models.inputs.mri.slices import Slice, group_of, slices_in
from isthmus.models.inputs.mri.values import Series, check_voxel_count
from isthmus.models.inputs.source import UnreadableError

SAME_POSITION_MM = 0.04
UPLOAD_WHOLE = "Upload the whole series."

Stack = list[list[Slice]]  # By position, then by volume.


def read_dicom_series(name: str, headers: dict[Path, Dataset]) -> Series:
    with failing_as_damaged("DICOM series"):
        every = [each for path, header in headers.items() for each in slices_in(path, header)]
        # Philips files its maps, and several makers their phase images, within the measured series.
        slices = [each for each in every if not derived_kind(each)] or every
        first = slices[0]
        check_voxel_count(len(slices), *first.shape)
        derived = derived_kind(first)
        if derived and len({each.position.tobytes() for each in slices}) < len(slices):
            raise UnreadableError("It holds several maps that the scanner computed. Only measured images are used.")
        b_values = None if derived else _b_values(slices)
        stack = _stack(slices, b_values)
        turn = Turn.upright(_grid(stack).checked())
        anatomy = group_of(first.header, first.frame, "FrameAnatomySequence").get("AnatomicRegionSequence")
        return Series(
            name=name,
            kind=derived or ("dwi" if b_values else anatomical_kind(first)),
            grid=turn.grid,
            stored_b_values=tuple(b_values[each] for each in stack[0]) if b_values else (),
            decode=partial(_decode, name, stack, turn),
            frame_of_reference=str(first.header.get("FrameOfReferenceUID") or ""),
            body_part=str(first.header.get("BodyPartExamined") or (anatomy and anatomy[0].get("CodeMeaning")) or ""),
        )


def _b_values(slices: Sequence[Slice]) -> dict[Slice, int] | None:
    """None for a series without diffusion weighting, to which GE and Philips give a b-value of 0."""
    reported = [each.b_value for each in slices if each.b_value is not None]
    if not any(reported):
        return None
    if len(reported) < len(slices):
        raise UnreadableError("Some of its images have no b-value. Export it with the maker's private tags.")
    return dict(zip(slices, nominal_b_values(reported), strict=True))


def _stack(slices: Sequence[Slice], b_values: dict[Slice, int] | None) -> Stack:
    first, normal = slices[0], slices[0].normal
    tolerance_mm = SAME_PLACE_VOXELS * np.linalg.norm(first.steps, axis=1).min()
    drift_mm = np.abs([each.steps - first.steps for each in slices]).max() * max(first.shape)
    if drift_mm > tolerance_mm or any(each.shape != first.shape for each in slices):
        raise UnreadableError("Its images differ in size or direction, as a localiser's do, so they form no volume.")
    stack: Stack = []
    for each in sorted(slices, key=lambda each: each.position @ normal):
        if not stack or (each.position - stack[-1][0].position) @ normal > SAME_POSITION_MM:
            stack.append([])
        stack[-1].append(each)
    if b_values is None:
        if any(len(images) > 1 for images in stack):
            raise UnreadableError(
                "It holds several images of one slice, and no b-values to tell them apart. "
                "If it is a diffusion series, export it with the maker's private tags."
            )
        return stack
    counts = [Counter(b_values[each] for each in images) for images in stack]
    if any(count != counts[0] for count in counts):
        raise UnreadableError(f"Its slices do not all have the same b-values, so images are missing. {UPLOAD_WHOLE}")
    return [sorted(images, key=b_values.__getitem__) for images in stack]


def _grid(stack: Stack) -> Grid:
    first = stack[0][0]
    if len(stack) > 1:
        step = (stack[-1][0].position - first.position) / (len(stack) - 1)
    elif first.stated_step_mm:
        step = first.normal * first.stated_step_mm
    else:
        raise UnreadableError(f"It is a single slice of unknown thickness. {UPLOAD_WHOLE}")
    grid = Grid.from_steps((len(stack), *first.shape), origin=first.position, steps=np.array([step, *first.steps]))
    misses = [[each.position - first.position - index * step for each in images] for index, images in enumerate(stack)]
    if np.abs(np.array(misses) @ np.linalg.inv(grid.steps)).max() > SAME_PLACE_VOXELS:
        raise UnreadableError(f"Its slices are unevenly spaced or shifted, so some may be missing. {UPLOAD_WHOLE}")
    return grid


def _decode(name: str, stack: Stack, turn: Turn) -> np.ndarray:
    places: dict[Path, list[tuple[int, int, Slice]]] = {}
    for position, images in enumerate(stack):
        for volume, each in enumerate(images):
            places.setdefault(each.path, []).append((volume, position, each))
    rows, columns = stack[0][0].shape
    volumes = np.empty((len(stack[0]), len(stack), rows, columns), np.float32)
    with failing_as_damaged(f"DICOM series ({name})"):
        for path, frames in decode_files({path: within[0][2].header for path, within in places.items()}):
            for volume, position, each in places[path]:
                top, left = each.corner
                stored = frames[each.frame][top : top + rows, left : left + columns]
                volumes[volume, position] = stored * each.slope + each.intercept
    return turn.apply(volumes)
