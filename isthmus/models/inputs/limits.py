"""How much input is taken. Each limit lies above real use, and is checked before any pixel is decoded."""

from isthmus.models.inputs.source import UnreadableError

MEGABYTE = 1024**2
GIGABYTE = 1024**3

MAX_UPLOAD_BYTES = 16 * GIGABYTE
MAX_FILE_BYTES = 1 * GIGABYTE
MAX_SLIDE_BYTES = 12 * GIGABYTE  # For one file of a whole slide.
MAX_FILES = 1000  # In one upload.

# Each of these two holds for all the zips of one upload together.
MAX_ZIP_MEMBERS = 2000
MAX_EXPANDED_BYTES = 16 * GIGABYTE
# A zip may expand to the larger of these: a nearly black picture packs very tightly, but is small.
MAX_ZIP_RATIO = 100
EXPANSION_ALWAYS_ALLOWED_BYTES = 64 * MEGABYTE

MAX_LABS_BYTES = 20 * MEGABYTE  # Of all the tables in one upload, with workbooks unpacked.

MAX_PIXELS = 25_000_000  # In one frame, and in all the frames that are decoded from one loop.
MAX_SIDE_PIXELS = 16_384
MAX_FRAMES = 10_000
MAX_JUDGED_FRAMES = 8
# Reaching a frame of an animated PNG or WebP costs decoding all the frames before it.
MAX_ANIMATION_PIXELS = 300_000_000
MAX_SLIDE_PIXELS = 60 * 10**9  # A whole glass slide at 0.25 µm a pixel has half as many.

MAX_SERIES_VOXELS = 100_000_000  # In all the volumes of one MRI series, or in a mask.
MAX_MASK_BYTES = 128 * MEGABYTE
MAX_OUTLINES = 500
MAX_OUTLINE_POINTS = 5000


def check_file_size(size_bytes: int, *, may_be_slide: bool = False) -> None:
    if not size_bytes:
        raise UnreadableError("This file is empty. Export it again.")
    if size_bytes > (MAX_SLIDE_BYTES if may_be_slide else MAX_FILE_BYTES):
        raise UnreadableError(
            f"This file is too large: the limit is {MAX_FILE_BYTES // MEGABYTE:,} MB, or "
            f"{MAX_SLIDE_BYTES // GIGABYTE} GB for a whole slide. Export a shorter loop, a still frame or a region."
        )


def check_picture_size(*, width: int, height: int, frames: int = 1) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PIXELS:
        raise too_many_pixels()
    if frames > MAX_FRAMES:
        raise too_long(frames, limit=MAX_FRAMES)


def too_many_pixels() -> UnreadableError:
    return UnreadableError(
        f"This picture is too large: the limit is {MAX_PIXELS // 10**6} million pixels, and "
        f"{MAX_SIDE_PIXELS:,} on a side. Export it at the scanner's own size."
    )


def too_long(frames: int, *, limit: int) -> UnreadableError:
    return UnreadableError(
        f"This loop is too long: it has {frames:,} frames and the limit is {limit:,}. Export a shorter loop."
    )


def choose_frames(count: int, pixels_each: int) -> list[int]:
    """The indices to decode: evenly spread from the first frame to the last, and fewer if they are huge."""
    chosen = min(count, MAX_JUDGED_FRAMES, MAX_PIXELS // pixels_each)
    return [round(place * (count - 1) / max(chosen - 1, 1)) for place in range(chosen)]
