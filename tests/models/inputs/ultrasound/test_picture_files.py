import contextlib
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from isthmus.models.inputs import limits
from isthmus.models.inputs.source import UnreadableError
from tests.models.inputs.samples import dicom, encoded, rgb, scan

PLAIN = scan()
WIDE = PLAIN.astype(np.uint16)


def rotated(file_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return encoded(np.rot90(PLAIN), file_format, exif=exif, lossless=True)


def shuffled_palette():
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(order[PLAIN])
    image.putpalette(np.repeat(np.argsort(order), 3).tolist())
    return encoded(image)


SAME_PICTURE = {
    "png": lambda: encoded(PLAIN),
    "bmp": lambda: encoded(rgb(PLAIN), "BMP"),
    "webp": lambda: encoded(PLAIN, "WEBP", lossless=True, method=0),
    "tiff": lambda: encoded(PLAIN, "TIFF", compression="tiff_lzw"),
    "16 bits": lambda: encoded(WIDE * 257),
    "16 bits, big-endian": lambda: encoded((WIDE << 8).astype(">u2"), "TIFF"),
    "12 bits in 16": lambda: encoded(np.rint(PLAIN / 255 * 4095).astype(np.uint16)),
    "10 bits in 16": lambda: encoded(WIDE << 2, "TIFF"),
    "8 bits in 16": lambda: encoded(WIDE),
    "12-bit colour png": lambda: cv2.imencode(".png", rgb(WIDE << 4))[1].tobytes(),
    "16-bit colour tiff": lambda: cv2.imencode(".tiff", rgb(WIDE * 257))[1].tobytes(),
    "float": lambda: encoded((PLAIN / 255).astype(np.float32), "TIFF"),
    "alpha": lambda: encoded(np.dstack([rgb(PLAIN), np.full_like(PLAIN, 200)])),
    "unused alpha": lambda: encoded(np.dstack([PLAIN, np.zeros_like(PLAIN)])),
    "palette": shuffled_palette,
    "cmyk": lambda: encoded(Image.fromarray(rgb(PLAIN)).convert("CMYK"), "TIFF"),
    "rotated png": lambda: rotated("PNG"),
    "rotated tiff": lambda: rotated("TIFF"),
    "rotated webp": lambda: rotated("WEBP"),
    "dicom": lambda: dicom(PLAIN),
    "dicom in colour": lambda: dicom(rgb(PLAIN), photometric="RGB"),
    "dicom without preamble": lambda: dicom(PLAIN, bare=True),
    "dicom, 12 bits": lambda: dicom(WIDE << 4, bits=12),
    "monochrome1": lambda: dicom(255 - PLAIN, photometric="MONOCHROME1"),
    "monochrome1, 12 bits": lambda: dicom(4095 - (WIDE << 4), photometric="MONOCHROME1", bits=12),
    "monochrome1, 8 bits in 16": lambda: dicom(65535 - WIDE, photometric="MONOCHROME1", bits=16),
}


@pytest.mark.parametrize("variant", SAME_PICTURE)
def test_every_way_of_storing_a_picture_gives_the_same_grey(read, variant):
    ultrasound = read(SAME_PICTURE[variant]())
    np.testing.assert_array_equal(ultrasound.frames[0].grey, PLAIN)
    assert (ultrasound.frame_count, ultrasound.spacing, ultrasound.colour_doppler) == (1, None, False)


def test_jpeg_is_turned_upright(read):
    assert cv2.absdiff(read(rotated("JPEG")).frames[0].grey, PLAIN).mean() < 4


def test_what_is_fully_transparent_is_black(read):
    alpha = np.full_like(PLAIN, 255)
    alpha[:, :50] = 0
    grey = read(encoded(np.dstack([rgb(PLAIN), alpha]))).frames[0].grey
    np.testing.assert_array_equal(grey, np.where(alpha, PLAIN, 0))


@pytest.mark.parametrize("file_format", ["TIFF", "PNG", "DICOM"])
def test_a_loop_gives_eight_frames_from_first_to_last(read, file_format):
    loop = np.arange(15, dtype=np.uint8)[:, None, None] * np.ones((40, 40), np.uint8)
    first, *rest = map(Image.fromarray, loop)
    ultrasound = read(
        dicom(loop) if file_format == "DICOM" else encoded(first, file_format, save_all=True, append_images=rest)
    )
    assert ultrasound.frame_count == 15
    assert [(frame.index, frame.grey[0, 0]) for frame in ultrasound.frames] == [(n, n) for n in range(0, 15, 2)]


def test_fewer_frames_are_chosen_when_they_are_huge():
    assert limits.choose_frames(101, pixels_each=limits.MAX_PIXELS // 3) == [0, 50, 100]


def png_claiming(side):
    png = encoded(PLAIN)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"hello", "not supported"),
        (encoded(PLAIN, "JPEG")[:20_000], "JPEG picture is damaged"),
        (encoded(PLAIN)[:20_000], "PNG picture is damaged"),
        (dicom(PLAIN)[:20_000], "DICOM file is damaged"),
        (png_claiming(6_000), "too large"),
        (png_claiming(60_000), "too large"),
        (dicom(PLAIN, Rows=60_000, Columns=60_000), "too large"),
        (dicom(PLAIN, NumberOfFrames=10**6), "too long"),
        (dicom(PLAIN, Modality="CT"), "a CT image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_its_cause(read, content, reason):
    with pytest.raises(UnreadableError, match=reason):
        read(content)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "DICOM"])
def test_damage_anywhere_gives_frames_or_a_reason(read, file_format):
    rng = np.random.default_rng(0)
    small = rgb(PLAIN[:48, :48])
    intact = dicom(small, photometric="RGB") if file_format == "DICOM" else encoded(small, file_format)
    for _ in range(60):
        content = np.frombuffer(intact, np.uint8).copy()
        content[rng.integers(min(len(content), 700), size=3)] = rng.integers(256, size=3)
        with contextlib.suppress(UnreadableError):
            frame = read(content.tobytes()).frames[0]
            assert (frame.grey.ndim, frame.grey.dtype) == (2, np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (33, 33), (33, 4000), (4000, 33)])
def test_a_picture_of_any_shape_is_read(read, shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert read(encoded(noise)).frames[0].grey.shape == shape
