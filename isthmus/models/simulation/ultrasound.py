"""A simulated transverse B-mode frame of one thyroid lobe with one nodule. It shows no patient."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from isthmus.models.geometry import Box

Echogenicity = Literal["anechoic", "very_hypoechoic", "hypoechoic", "isoechoic", "hyperechoic"]
Shape = Literal["wider_than_tall", "taller_than_wide"]
Gland = Literal["even", "patchy", "micro_nodular"]
Margin = Literal["smooth", "ill_defined", "lobulated", "irregular"]

WIDTH, HEIGHT = 718, 500

# Echo levels are in decibels against the normal gland.
_NODULE_DB = {"anechoic": -38, "very_hypoechoic": -18, "hypoechoic": -11, "isoechoic": -1, "hyperechoic": 5}
# For each margin: the outline's waves as (lowest, highest count, depth), and its blur in pixels.
_MARGINS = {
    "smooth": (2, 3, 0.03, 1.5),
    "ill_defined": (2, 5, 0.06, 7.0),
    "lobulated": (4, 6, 0.09, 1.5),
    "irregular": (3, 13, 0.10, 2.5),
}
_SAMPLE_SEED = 3


@dataclass(frozen=True)
class _Canvas:
    """The echo level of the tissue at each pixel, painted organ by organ."""

    rng: np.random.Generator
    level_db: np.ndarray
    x: np.ndarray
    y: np.ndarray

    def noise(self, across: float, down: float) -> np.ndarray:
        """Smooth noise of unit spread, whose blobs measure about this many pixels."""
        coarse = self.rng.standard_normal((int(HEIGHT / down) + 2, int(WIDTH / across) + 2), np.float32)
        return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) * 1.15

    def fibres(self, depth: np.ndarray) -> np.ndarray:
        """Streaks that follow the lines of equal `depth`."""
        streaks = 0.75 * self.noise(55, 4.5) + 0.55 * self.noise(110, 11)
        return cv2.remap(streaks, self.x, depth.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def outside_ellipse(self, centre: tuple[float, float], radii: tuple[float, float]) -> np.ndarray:
        """Roughly the distance from an ellipse's edge, negative inside it."""
        return (np.hypot((self.x - centre[0]) / radii[0], (self.y - centre[1]) / radii[1]) - 1) * min(radii)

    def fill(self, outside: np.ndarray, level_db: np.ndarray | float, *, blur: float = 2.0) -> None:
        self.level_db[:] += _within(outside, blur) * (level_db - self.level_db)

    def interface(
        self, outside: np.ndarray, level_db: float, *, thickness: float = 2.2, near_side_only: bool = False
    ) -> None:
        """A boundary echoes most where the beam meets it squarely."""
        facing = np.gradient(outside, axis=0).clip(-1, 0 if near_side_only else 1) ** 2
        weight = facing * np.exp(-np.minimum((outside / thickness) ** 2, 30))
        self.level_db[:] += weight * (level_db + 3.5 * self.noise(35, 20) - self.level_db)


def simulate_thyroid_frame(
    seed: int,
    *,
    echogenicity: Echogenicity | None = "hypoechoic",
    shape: Shape = "wider_than_tall",
    margin: Margin = "smooth",
    microcalcifications: int = 0,
    size_px: int = 110,
    gland: Gland = "even",
) -> tuple[np.ndarray, Box]:
    """uint8 grey pixels of shape (HEIGHT, WIDTH), and the nodule's box. `size_px` is its longer diameter.

    With no `echogenicity` there is no nodule, and the box is empty.
    """
    if not 20 <= size_px <= 200:
        raise ValueError(f"A nodule of 20 to 200 pixels fits the lobe; got {size_px}.")
    rng = np.random.default_rng(seed)
    y, x = np.indices((HEIGHT, WIDTH), np.float32)
    canvas = _Canvas(rng, np.zeros((HEIGHT, WIDTH), np.float32), x, y)
    lobe_x, lobe_y = rng.uniform(325, 365), rng.uniform(215, 240)
    _paint_neck(canvas, lobe_x, lobe_y, gland)

    play = (200 - size_px) / 5
    centre = (lobe_x + rng.uniform(-play, play), lobe_y + rng.uniform(-play, play) / 2)
    radii = (size_px / 2, size_px * 0.36) if shape == "wider_than_tall" else (size_px * 0.38, size_px / 2)
    nodule = np.zeros((HEIGHT, WIDTH), bool)
    if echogenicity:
        nodule = _paint_nodule(canvas, centre, radii, echogenicity=echogenicity, margin=margin)
    for _ in range(microcalcifications):
        spot = np.add(centre, rng.uniform(-0.6, 0.6, 2) * radii)
        cv2.ellipse(canvas.level_db, (int(spot[0]), int(spot[1])), (2, 1), 0, 0, 360, rng.uniform(9, 15), -1)

    pixels = _scan(canvas)
    if rng.random() < 0.5:  # The other lobe.
        pixels, nodule = np.ascontiguousarray(pixels[:, ::-1]), nodule[:, ::-1]
    left, top, width, height = cv2.boundingRect(nodule.astype(np.uint8))
    return pixels, Box(left, top, left + width, top + height)


def sample_picture() -> bytes:
    """The PNG behind "Try a sample"."""
    pixels, _ = simulate_thyroid_frame(_SAMPLE_SEED, margin="lobulated", microcalcifications=4)
    cv2.putText(pixels, "SIMULATED", (14, HEIGHT - 16), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 235, 1, cv2.LINE_AA)
    return cv2.imencode(".png", pixels)[1].tobytes()


def _within(outside: np.ndarray, blur: float) -> np.ndarray:
    return 0.5 - 0.5 * np.tanh(outside / blur)


def _gland_db(canvas: _Canvas, pattern: Gland) -> np.ndarray:
    level_db = 1.2 * canvas.noise(11, 6) + 0.9 * canvas.noise(60, 40)
    if pattern == "patchy":
        return level_db - 12 + 2.5 * canvas.noise(40, 25)
    if pattern == "micro_nodular":
        return level_db + 2 - 20 * _within(0.45 - canvas.noise(22, 18), 0.15)
    return level_db


def _paint_neck(canvas: _Canvas, lobe_x: float, lobe_y: float, pattern: Gland) -> None:
    x, y = canvas.x, canvas.y
    trachea_at, carotid_at = (lobe_x + 290, lobe_y + 35), (lobe_x - 235, lobe_y + 25)
    wobble = 2.5 * canvas.noise(70, 60)
    # The layers lie flat under the probe, and lower down they drape over the gland.
    drape = 30 * np.sin((x - lobe_x) / 170 - 1.9) * (y / 130).clip(0, 1) + 5 * canvas.noise(150, 90) * (y / 60).clip(
        0, 1
    )
    depth = y - drape + wobble * (y / 60).clip(0, 1)
    fibres = canvas.fibres(depth)

    canvas.level_db[:] = -3 + 3.5 * fibres + 3 * canvas.noise(45, 22)
    muscle = -13 + 4.5 * fibres + 2 * np.maximum(fibres, 0) ** 2
    canvas.fill(depth - lobe_y + 75, muscle, blur=6)
    long_neck_muscle = canvas.outside_ellipse((lobe_x - 40, lobe_y + 185), (150, 52)) + 2 * wobble
    canvas.fill(long_neck_muscle, muscle, blur=6)
    canvas.interface(long_neck_muscle, 6, thickness=4)

    lobe = canvas.outside_ellipse((lobe_x, lobe_y), (185, 112))
    isthmus = canvas.outside_ellipse(trachea_at, (215, 150))
    isthmus = np.maximum(isthmus, y - lobe_y - 20)
    gland = -18 * np.logaddexp(-lobe / 18, -isthmus / 18) + wobble
    canvas.fill(gland, _gland_db(canvas, pattern))
    canvas.interface(gland, 9)

    canvas.fill(depth - 48, -4 + 5.5 * canvas.fibres(depth + 200))
    for layer_depth, level_db in ((48, 10), (60, 3), (88, 5)):
        canvas.interface(depth - layer_depth + 3 * canvas.noise(120, 200), level_db)
    canvas.fill(y - 15, 7 + 3.5 * canvas.noise(160, 3))

    trachea = canvas.outside_ellipse(trachea_at, (122, 108)) + wobble / 2
    canvas.fill(trachea, -15)
    canvas.interface(trachea, 6, near_side_only=True)
    air = canvas.outside_ellipse(trachea_at, (104, 90))
    shadow = np.where(y < trachea_at[1], air, np.abs(x - trachea_at[0]) - 104 - (y - trachea_at[1]) / 8)
    reverberation = 3 * np.cos(air / 4.5) * np.exp(air.clip(None, 0) / 50)
    canvas.fill(
        shadow,
        -14 - (y - trachea_at[1] + 90).clip(0, 150) / 12 + reverberation + 2 * canvas.noise(40, 14),
        blur=10,
    )
    canvas.interface(air, 12, thickness=3.5, near_side_only=True)

    jugular_at = (carotid_at[0] - 75, carotid_at[1] - 68)
    for centre, radii in ((jugular_at, (62, 24)), (carotid_at, (54, 51))):
        vessel = canvas.outside_ellipse(centre, radii) + wobble / 2
        canvas.fill(vessel - 8, 1 + 2 * fibres, blur=4)
        canvas.fill(vessel, -31 + 2 * canvas.noise(30, 10))
        canvas.interface(vessel - 4, 11, thickness=3)
        _enhance_behind(canvas, vessel, 4)


def _paint_nodule(
    canvas: _Canvas,
    centre: tuple[float, float],
    radii: tuple[float, float],
    *,
    echogenicity: Echogenicity,
    margin: Margin,
) -> np.ndarray:
    """Returns the nodule's mask."""
    fewest, most, depth, blur = _MARGINS[margin]
    angle = np.arctan2(canvas.y - centre[1], canvas.x - centre[0])
    counts = range(fewest, most + 1)
    waves = sum(np.cos(count * angle + canvas.rng.uniform(0, 2 * np.pi)) for count in counts)
    outside = canvas.outside_ellipse(centre, radii) + waves * (min(radii) * depth / len(counts) ** 0.5)
    if echogenicity in ("isoechoic", "hyperechoic"):
        canvas.fill(outside - 2, -12)  # A halo, without which it could not be told from the gland.
        canvas.fill(outside + 3, _NODULE_DB[echogenicity] + 1.5 * canvas.noise(18, 11), blur=blur)
    else:
        canvas.fill(outside, _NODULE_DB[echogenicity] + 2.2 * canvas.noise(18, 11), blur=blur)
    if echogenicity == "anechoic":
        _enhance_behind(canvas, outside, 6)
    return outside < 0


def _enhance_behind(canvas: _Canvas, outside: np.ndarray, gain_db: float) -> None:
    """Fluid weakens the beam less than tissue does, so what lies behind it looks brighter."""
    crossed = np.cumsum(outside < 0, axis=0, dtype=np.float32)
    canvas.level_db[:] += cv2.blur(crossed, (15, 1)) * (gain_db / max(float(crossed.max()), 1))


def _scan(canvas: _Canvas) -> np.ndarray:
    """Random scatterers seen through a beam that is wider than its pulse is long, then log compression."""
    attenuation_db = 17 * ((canvas.y - 230).clip(0) / 270) ** 1.5
    amplitude = 10 ** ((canvas.level_db - attenuation_db) / 20) + 0.02
    power = np.zeros_like(amplitude)
    looks = 3  # Scanners average views from several angles, which softens the speckle.
    for _ in range(2 * looks):  # Each look has an in-phase and a quadrature part.
        scatterers = canvas.rng.standard_normal(amplitude.shape, np.float32) * amplitude
        power += cv2.GaussianBlur(scatterers, (0, 0), sigmaX=2.6, sigmaY=0.95) ** 2
    level_db = 10 * np.log10(power * (4 * np.pi * 2.6 * 0.95 / (2 * looks)))
    brightness = ((level_db + 40) / 58).clip(0, 1) ** 2.1 * canvas.rng.uniform(235, 265)
    return cv2.GaussianBlur(brightness, (0, 0), 0.6).clip(0, 255).astype(np.uint8)
