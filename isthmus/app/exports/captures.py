"""A report's key images as Secondary Captures: the outline on the picture, and the words below it."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage

from isthmus.app.exports.series import Series
from isthmus.app.exports.study import Study
from isthmus.app.reports.views import RESEARCH_USE, KeyImage, Report

_WIDTH, _MOST_HEIGHT, _MARGIN, _LINE_HEIGHT = 1024, 1024, 16, 28
_OUTLINE, _WORDS, _WARNING = "#5fe0f0", "#ffffff", "#ffd166"


def captures(report: Report, study: Study, pictures: list[Path]) -> Iterator[Dataset]:
    """An addendum changes no picture, so these stay the objects that were made at signing."""
    report = report.model_copy(update={"addenda": []})
    series = Series(report, study, "key images")
    for number, (image, path) in enumerate(zip(report.images, pictures, strict=True), 1):
        made = series.instance(
            number,
            SecondaryCaptureImageStorage,
            "OT",
            ImageType=["DERIVED", "SECONDARY", "OTHER"],
            PatientOrientation=None,
            ConversionType="WSD",
            BodyPartExamined="NECK",
            BurnedInAnnotation="YES",  # The scanner's screen may show a name.
            LossyImageCompression="01",
            DerivationDescription="A key image of the report, resized. Not for measuring.",
        )
        pixels = np.asarray(_with_words(_outlined(image, path), list(_lines(report, image))))
        made.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
        yield made


def _outlined(image: KeyImage, path: Path) -> Image.Image:
    width = max(1, round(min(_WIDTH, _MOST_HEIGHT * image.aspect)))
    height = max(1, round(width / image.aspect))
    with Image.open(path) as stored:
        picture = stored.convert("RGB").resize((width, height), Image.Resampling.LANCZOS)
    across, down = width / image.size[0], height / image.size[1]
    if corners := [((x + 0.5) * across, (y + 0.5) * down) for x, y in image.outline]:
        ImageDraw.Draw(picture).line(corners + corners[:1], _OUTLINE, width=2, joint="curve")
    return picture


def _lines(report: Report, image: KeyImage) -> Iterator[tuple[str, str]]:
    yield image.caption, _WORDS
    for finding in (each for each in report.coded.findings if each.key == image.finding):
        yield finding.summary, _WORDS
        yield from ((risk.in_words(), _WORDS) for risk in finding.risks)
    for line in (*report.warnings, f"The report has the evidence. {report.standing}. {RESEARCH_USE}"):
        yield line, _WARNING


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(files("fontpkg_noto_sans") / "files" / "NotoSans[wdth,wght].ttf"), 19)


def _wrapped(text: str) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and _font().getlength(longer := f"{lines[-1]} {word}") <= _WIDTH - 2 * _MARGIN:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines


def _with_words(picture: Image.Image, paragraphs: list[tuple[str, str]]) -> Image.Image:
    lines = [(line, colour) for text, colour in paragraphs for line in _wrapped(text)]
    sheet = Image.new("RGB", (_WIDTH, picture.height + 2 * _MARGIN + _LINE_HEIGHT * len(lines)))
    sheet.paste(picture, ((_WIDTH - picture.width) // 2, 0))
    pen = ImageDraw.Draw(sheet)
    for place, (line, colour) in enumerate(lines):
        pen.text((_MARGIN, picture.height + _MARGIN + place * _LINE_HEIGHT), line, colour, _font())
    return sheet
