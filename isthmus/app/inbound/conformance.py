"""The SOP classes and transfer syntaxes that both DICOM doors take, and their answers."""

from enum import IntEnum


class Status(IntEnum):
    """Of C-STORE (PS3.4 B.2.3, PS3.7 annex C). STOW-RS gives the same numbers as failure reasons."""

    SUCCESS = 0x0000
    PROCESSING_FAILURE = 0x0110
    CLASS_NOT_SUPPORTED = 0x0122
    NOT_AUTHORISED = 0x0124
    OUT_OF_RESOURCES = 0xA700
    DOES_NOT_MATCH = 0xA900
    CANNOT_UNDERSTAND = 0xC000
    SYNTAX_NOT_SUPPORTED = 0xC122


def _storage(*endings: str) -> tuple[str, ...]:
    return tuple(f"1.2.840.10008.5.1.4.1.1.{ending}" for ending in endings)


VERIFICATION = "1.2.840.10008.1.1"
CAPTURES = _storage("7", "7.2", "7.3", "7.4")
IMAGES = (
    *_storage("6.1", "6", "3.1", "3"),  # Ultrasound stills and loops, current and retired.
    *_storage("4", "4.1", "4.4"),  # MR: classic, enhanced and legacy converted.
    *_storage("77.1.6"),  # Whole slides.
    *CAPTURES,
)
# These come along with a study's images. Refusing one would fail an archive's job for the whole study.
COMPANIONS = (
    *_storage("88.11", "88.22", "88.33", "88.34", "88.59"),  # Structured reports, and key object selections.
    *_storage("104.1", "104.2"),  # PDF and CDA documents.
    *_storage("11.1", "11.2", "11.3"),  # Presentation states.
    *_storage("66", "66.1", "66.4", "67", "4.2"),  # Raw data, registration, segmentation, value map, spectroscopy.
)

# Of those that a sender offers together the first wins, so that none compresses with loss for our sake.
SYNTAXES = tuple(
    f"1.2.840.10008.1.2{ending}"
    for ending in (
        *(".1", "", ".2"),  # Explicit and implicit little endian, and big endian.
        *(".5", ".4.70", ".4.57", ".4.80", ".4.90"),  # Lossless: RLE, JPEG, JPEG-LS, JPEG 2000.
        *(".4.50", ".4.51", ".4.81", ".4.91"),  # With loss: JPEG, JPEG-LS, JPEG 2000.
    )
)
