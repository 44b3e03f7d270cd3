"""The thyroid from the front, with its nodules. The SVG stands alone, so a page and a report can share it."""

from collections import defaultdict
from collections.abc import Sequence

from isthmus.app.nodules.views import NoduleView

WIDTH, HEIGHT = 160, 140
# One half of the gland, from the middle of the isthmus's top to the middle of its bottom. The patient's right.
_HALF = "M80 82C68 82 63 74 61 58C59 36 54 8 41 8C24 8 10 46 10 82C10 114 24 131 42 131C60 131 62 114 80 114"
_RIGHT_LOBE = {"upper": (40, 34), "middle": (35, 72), None: (35, 72), "lower": (39, 109)}
_ISTHMUS = (80, 98)
_ROOM = 46  # For the markers of one place, side by side.


def _centre(nodule: NoduleView) -> tuple[int, int]:
    if nodule.side == "isthmus":
        return _ISTHMUS
    x, y = _RIGHT_LOBE[nodule.level]
    return (x if nodule.side == "right" else WIDTH - x), y


def _marker(number: int, x: float, y: float, radius: float, *, filled: bool) -> str:
    fill, ink = ("#0f6674", "#fff") if filled else ("#fff", "#0f6674")
    return (
        f'<circle cx="{x:g}" cy="{y:g}" r="{radius:g}" fill="{fill}" stroke="#0f6674" stroke-width="1.2"/>'
        f'<text x="{x:g}" y="{y + 0.42 * radius:g}" font-size="{1.2 * radius:g}" font-weight="bold" '
        f'text-anchor="middle" fill="{ink}">{number}</text>'
    )


def diagram_svg(nodules: Sequence[NoduleView], current: int | None = None) -> str:
    """Marks those that have a place. With `current`, the others are hollow. It holds no text that a user typed."""
    by_centre = defaultdict(list)
    for nodule in nodules:
        if nodule.side:
            by_centre[_centre(nodule)].append(nodule.number)
    markers = []
    for (x, y), numbers in by_centre.items():
        step = min(22, _ROOM / len(numbers))
        for place, number in enumerate(numbers):
            across = x + step * (place - (len(numbers) - 1) / 2)
            markers.append(_marker(number, across, y, step * 0.46, filled=current in (None, number)))
    described = "; ".join(f"nodule {each.number}: {each.place}" for each in nodules if each.place) or "no nodule placed"
    half = (
        f'<path d="{_HALF}" fill="#e7f2f4" stroke="#55646f" stroke-width="1.2"/>'
        '<path d="M14 53H60M11 91H62" fill="none" stroke="#8795a1" stroke-width="0.6" stroke-dasharray="2 3"/>'
    )
    rings = "".join(f"M66 {y}Q80 {y + 5} 94 {y}" for y in (22, 36, 50, 64, 124))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="Thyroid diagram, {described}">'
        f'<path d="M66 8V138M94 8V138{rings}" fill="none" stroke="#c3cdd5"/>'
        f'{half}<g transform="translate({WIDTH} 0) scale(-1 1)">{half}</g>'
        '<text x="4" y="16" font-size="12" fill="#55646f">R</text>'
        '<text x="149" y="16" font-size="12" fill="#55646f">L</text>'
        f"{''.join(markers)}</svg>"
    )
