"""Simulated H&E sections. The planted sign of papillary carcinoma is large, crowded, pale-centred nuclei."""

import io
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

MICRONS_PER_PIXEL = 0.5
_GLASS = (243, 242, 245)
_STROMA, _COLLOID, _CYTOPLASM = (226, 156, 192), (238, 172, 200), (208, 146, 194)
_CHROMATIN, _CLEARED = (82, 48, 134), (206, 186, 226)
_FOLLICLE_SPACING_PX = 62
_TILE_PX = 256
_MICRONS_PER_CENTIMETRE = 10_000


def _cloud(rng: np.random.Generator, width: int, height: int, grain_px: float) -> np.ndarray:
    coarse = rng.standard_normal((int(height / grain_px) + 2, int(width / grain_px) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def _draw_follicle(pixels: np.ndarray, rng: np.random.Generator, x: float, y: float, papillary_share: float) -> None:
    radius = rng.uniform(19, 28)
    cv2.circle(pixels, (round(x), round(y)), round(radius + 6), _CYTOPLASM, -1, cv2.LINE_AA)
    cv2.circle(pixels, (round(x), round(y)), round(radius - 7), _COLLOID, -1, cv2.LINE_AA)
    for angle in np.arange(0, 2 * np.pi, 12 / radius) + rng.uniform(0, 1):
        centre = round(x + radius * np.cos(angle) + rng.normal()), round(y + radius * np.sin(angle) + rng.normal())
        if rng.random() < papillary_share:
            outline = cv2.ellipse2Poly(centre, (int(rng.integers(8, 11)), 6), round(np.degrees(angle)), 0, 360, 30)
            cv2.fillConvexPoly(pixels, np.array(outline), _CLEARED, cv2.LINE_AA)
            cv2.polylines(pixels, [np.array(outline)], True, _CHROMATIN, 1, cv2.LINE_AA)
        else:
            cv2.circle(pixels, centre, int(rng.integers(3, 6)), _CHROMATIN, -1, cv2.LINE_AA)


def _section(rng: np.random.Generator, papillary_share: np.ndarray) -> np.ndarray:
    height, width = papillary_share.shape
    pixels = np.full((height, width, 3), _STROMA, np.uint8)
    step = _FOLLICLE_SPACING_PX
    start_x, start_y = rng.uniform(-step, 0, 2)
    for row, column in product(range(height // step + 3), range(width // step + 3)):
        x = start_x + (column + row % 2 / 2) * step + rng.normal(0, 5)
        y = start_y + row * step + rng.normal(0, 5)
        share = papillary_share[min(max(int(y), 0), height - 1), min(max(int(x), 0), width - 1)]
        _draw_follicle(pixels, rng, x, y, share)
    grain = 1 + 0.03 * _cloud(rng, width, height, 2) + 0.02 * _cloud(rng, width, height, 40)
    staining = rng.normal(1, 0.025, 3).astype(np.float32)
    return (pixels * grain[..., None] * staining).clip(0, 255).astype(np.uint8)


def simulate_field(seed: int, *, papillary_share: float, size: tuple[int, int] = (640, 480)) -> np.ndarray:
    """uint8 RGB, full of tissue, in which this share of the nuclei looks papillary. `size` is width, height."""
    return _section(np.random.default_rng(seed), np.full(size[::-1], papillary_share))


def simulate_section(seed: int, *, papillary_share: float, side: int = 3072) -> np.ndarray:
    """A piece of tissue on glass. The share holds in a tumour that fills its left two thirds."""
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    wobble = 0.06 * _cloud(rng, side, side, side / 6)
    pixels = _section(rng, np.where(np.hypot(x + 0.3, y) + wobble < 0.65, papillary_share, 0.02))
    pixels[np.hypot(x, y * 1.1) + wobble > 0.85] = _GLASS
    return pixels


def write_whole_slide(
    path: Path, pixels: np.ndarray, *, size: tuple[int, int] | None = None, microns_per_pixel: float = MICRONS_PER_PIXEL
) -> None:
    """A pyramidal TIFF with JPEG tiles. The pixels repeat to fill `size`, so a huge slide needs little memory."""
    import tifffile

    width, height = size or pixels.shape[1::-1]
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        reduction = 1
        while reduction == 1 or max(width, height) / reduction >= _TILE_PX / 4:
            shape = max(height // reduction, 1), max(width // reduction, 1)
            motif = cv2.resize(pixels, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
            tiff.write(
                iter(_jpeg_tiles(motif, shape)),
                shape=(*shape, 3),
                dtype=np.uint8,
                tile=(_TILE_PX, _TILE_PX),
                photometric="ycbcr",
                subsampling=(1, 1),
                compression="zlib",
                subfiletype=int(reduction > 1),
                resolution=(_MICRONS_PER_CENTIMETRE / (microns_per_pixel * reduction),) * 2,
                resolutionunit="centimeter",
                metadata=None,
            )
            reduction *= 4
    # tifffile stores encoded tiles as they are, but calls them JPEG only if a large codec package is installed.
    with tifffile.TiffFile(path, mode="r+") as written:
        for page in written.pages:
            page.aspage().tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)


def _jpeg_tiles(motif: np.ndarray, shape: tuple[int, int]) -> list[bytes]:
    @cache
    def encoded(top: int, left: int) -> bytes:
        tile = motif.take(range(top, top + _TILE_PX), 0, mode="wrap").take(range(left, left + _TILE_PX), 1, mode="wrap")
        Image.fromarray(tile).save(file := io.BytesIO(), "JPEG", quality=80, subsampling="4:4:4")
        return file.getvalue()

    corners = product(range(0, shape[0], _TILE_PX), range(0, shape[1], _TILE_PX))
    return [encoded(top % motif.shape[0], left % motif.shape[1]) for top, left in corners]
