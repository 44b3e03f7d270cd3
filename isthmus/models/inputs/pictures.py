"""Decodes PNG, JPEG, TIFF, BMP and WebP."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from isthmus.models.inputs import limits
from isthmus.models.inputs.formats import Format, failing_as_damaged
from isthmus.models.inputs.pixels import ChooseFrames, Decoded, to_eight_bits
from isthmus.models.inputs.tiff import check_page_count

# Pillow warns past this and refuses at twice it, which also bounds a JPEG inside a DICOM file with false tags.
Image.MAX_IMAGE_PIXELS = limits.MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

_GREY_MODES = ("1", "L", "LA")
_DEEP_MODES = ("I", "F")


def decode_picture(path: Path, file_format: Format, choose: ChooseFrames = limits.choose_frames) -> Decoded:
    with failing_as_damaged(f"{file_format} picture"):
        if file_format == "TIFF":
            check_page_count(path)
        try:
            with Image.open(path, formats=[file_format]) as image:
                count = _count_frames(image, file_format)
                indices = choose(count, image.width * image.height)
                if count == 1 and _is_deep_colour(image):
                    frames = [_deep_colour_samples(path)]
                else:
                    frames = [_samples(image, index, judged=len(indices)) for index in indices]
        except Image.DecompressionBombError as error:
            raise limits.too_many_pixels() from error
        return Decoded(frame_count=count, pictures=dict(zip(indices, to_eight_bits(frames), strict=True)))


def _count_frames(image: Image.Image, file_format: Format) -> int:
    limits.check_picture_size(width=image.width, height=image.height)
    # A JPEG's further pictures are previews.
    count = 1 if file_format == "JPEG" else getattr(image, "n_frames", 1)
    limit = limits.MAX_FRAMES
    if file_format != "TIFF":
        limit = min(limit, limits.MAX_ANIMATION_PIXELS // (image.width * image.height))
    if count > limit:
        raise limits.too_long(count, limit=limit)
    return count


def _samples(image: Image.Image, index: int, *, judged: int) -> np.ndarray:
    image.seek(index)
    if image.width * image.height * judged > limits.MAX_PIXELS:  # The pages of a TIFF may differ in size.
        raise limits.too_many_pixels()
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(_DEEP_MODES):
        return np.asarray(image)
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    samples = np.asarray(image if image.mode == mode else image.convert(mode))
    if "A" in image.getbands() and (alpha := np.asarray(image.getchannel("A"))).any():
        # Blending would dim the echoes, so only what no viewer shows is blacked out.
        return cv2.bitwise_and(samples, samples, mask=alpha)
    return samples


def _is_deep_colour(image: Image.Image) -> bool:
    """Pillow keeps only the high byte of such samples, which loses those that use fewer than 16 bits."""
    if not isinstance(image, PngImageFile | TiffImageFile) or image.mode not in ("RGB", "RGBA"):
        return False
    return ";16" in str(image.tile[0].args)


def _deep_colour_samples(path: Path) -> np.ndarray:
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if samples is None:
        raise ValueError("OpenCV could not decode the picture.")
    return samples
