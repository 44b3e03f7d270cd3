"""From an ultrasound file to its frames, each with its panes, scale and colour findings."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs import limits
from isthmus.models.inputs.formats import failing_as_damaged, format_of
from isthmus.models.inputs.pictures import decode_picture
from isthmus.models.inputs.pixels import ChooseFrames, Decoded
from isthmus.models.inputs.source import Patient, UnreadableError
from isthmus.models.inputs.ultrasound.colour import read_colours
from isthmus.models.inputs.ultrasound.panes import find_scans
from isthmus.models.inputs.ultrasound.values import Frame, Layout, Pane, Ultrasound


def read_ultrasound(path: Path, *, also: Collection[int] = ()) -> Ultrasound:
    """Raises UnreadableError, and nothing else, for a file that cannot be read. `also` names further frames to take."""

    def choose(count: int, pixels_each: int) -> list[int]:
        return sorted({*limits.choose_frames(count, pixels_each), *also})

    decoded, layout, patient = decode_ultrasound(path, choose)
    frames = tuple(frame_of(picture, index=index, layout=layout) for index, picture in decoded.pictures.items())
    panes = frames[0].panes or layout.regions
    return Ultrasound(
        frame_count=decoded.frame_count,
        frames=frames,
        spacing=panes[0].spacing if panes else None,
        pixel_aspect=layout.pixel_aspect,
        patient=patient,
    )


def decode_ultrasound(path: Path, choose: ChooseFrames) -> tuple[Decoded, Layout, Patient]:
    file_format = format_of(path)
    if file_format == "ZIP":
        raise UnreadableError("This is a zip, not a picture. Unpack it first.")
    if file_format == "DICOM":
        return _read_dicom(path, choose)
    return decode_picture(path, file_format, choose), Layout(), Patient()


def _read_dicom(path: Path, choose: ChooseFrames) -> tuple[Decoded, Layout, Patient]:
    # Loading pydicom takes longer than analysing many pictures.
    from isthmus.models.inputs import dicom
    from isthmus.models.inputs.ultrasound.dicom_pixels import decode_dicom
    from isthmus.models.inputs.ultrasound.regions import layout_of

    header = dicom.read_header(path)
    dicom.kind_of(header)
    with failing_as_damaged("DICOM file"):
        return decode_dicom(path, header, choose), layout_of(header), dicom.patient_of(header)


def frame_of(picture: np.ndarray, *, index: int = 0, layout: Layout | None = None) -> Frame:
    """Read one uint8 picture, grey or RGB."""
    layout = layout or Layout()
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    panes = _panes(grey, layout)
    colours = [read_colours(pane.box.crop(picture)) for pane in panes] if picture.ndim == 3 else []
    for pane, found in zip(panes, colours, strict=False):
        if found.gain != 1:
            pane.box.crop(grey)[:] = cv2.convertScaleAbs(pane.box.crop(grey), alpha=found.gain)
    return Frame(
        index=index,
        picture=picture,
        grey=grey,
        panes=panes,
        colour_doppler=layout.colour_flow or any(found.doppler for found in colours),
        coloured_scene=any(found.scene for found in colours),
    )


def _panes(grey: np.ndarray, layout: Layout) -> tuple[Pane, ...]:
    whole = Pane(box=Box(0, 0, grey.shape[1], grey.shape[0]), spacing=None)
    return tuple(
        Pane(box=scan.moved(*region.box[:2]), spacing=region.spacing)
        for region in layout.regions or [whole]
        for scan in find_scans(region.box.crop(grey))
    )
