"""Made-up scans, screens and files for the readers' tests."""

import functools
import io

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from isthmus.models.simulation.ultrasound import simulate_thyroid_frame


@functools.cache
def _simulated(seed):
    return simulate_thyroid_frame(seed)[0]


def scan(seed=0):
    return _simulated(seed).copy()


def rgb(grey):
    return np.dstack([grey] * 3)


def encoded(pixels, file_format="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(buffer, file_format, **options)
    return buffer.getvalue()


def through_jpeg(pixels):
    return np.asarray(Image.open(io.BytesIO(encoded(pixels, "JPEG", quality=80))))


SCREEN_X, SCREEN_Y = 151, 103


def on_screen(grey, *, background=0, chrome=False):
    """A capture with text and a grey bar, whose scan starts at (SCREEN_X, SCREEN_Y)."""
    height, width = grey.shape
    screen = np.full((height + 260, width + 330), background, np.uint8)
    screen[SCREEN_Y : SCREEN_Y + height, SCREEN_X : SCREEN_X + width] = grey
    if chrome:
        screen[:55], screen[-50:], screen[:, :40] = 60, 60, 90
    ink = 255 if background < 128 else 0
    for line in range(14):
        cv2.putText(screen, "Gn 54 DR 60", (SCREEN_X + width + 12, SCREEN_Y + 20 * line), 0, 0.55, ink)
    cv2.putText(screen, "THYROID L12-5 MI 0.7", (60, 35), 0, 0.9, ink, 2)
    cv2.putText(screen, "RIGHT LOBE", (SCREEN_X + 40, SCREEN_Y + height + 32), 0, 0.9, ink, 2)
    screen[120:376, 105:128] = np.arange(255, -1, -1)[:, None]
    return screen


def region(left, top, right, bottom, *, cm=(0.01, 0.01), data_type=1, units=3):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType = 1, data_type
    item.RegionLocationMinX0, item.RegionLocationMinY0 = left, top
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = right, bottom
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaX, item.PhysicalDeltaY = cm
    return item


def dicom(pixels, *, photometric="MONOCHROME2", bits=8, syntax=uid.ExplicitVRLittleEndian, bare=False, **tags):
    """A file's bytes. A bare file has neither preamble nor file meta information."""
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.UltrasoundImageStorage, "US"
    dataset.set_pixel_data(pixels, photometric, bits)
    dataset.update(tags)
    dataset.file_meta.TransferSyntaxUID = syntax
    buffer = io.BytesIO()
    if bare:
        dataset.file_meta = FileMetaDataset()
        dataset.save_as(buffer, implicit_vr=syntax.is_implicit_VR, little_endian=True)
    else:
        dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
