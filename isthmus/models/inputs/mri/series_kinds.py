"""What a DICOM series shows."""

import re

from isthmus.models.inputs.mri.slices import Slice, group_of, words_of
from isthmus.models.inputs.mri.values import SeriesKind

# DERIVED alone says nothing: scanners mark their trace images so, and those are what an ADC is fitted to.
_ADC_TYPES = {"ADC", "ADC_UNSPECIFIED"}
_DERIVED_TYPES = {"EADC", "EXP", "FA", "COLFA", "TENSOR", "TENSOR_B0", "CALC_BVALUE", "SYNTHETIC", "CALCULATED"}
_DERIVED_TYPES |= {"DIFFUSION_ANISO", "DIFFUSION_ATTNTD", "MIP", "MPR", "SUB", "P", "PHASE", "REAL", "IMAGINARY"}
_ADC_NAME = re.compile(r"(?<![a-z])d?adc(?![a-z])|apparent diffusion", re.IGNORECASE)
_COMPUTED_NAME = re.compile(r"calc_?bval|synthetic|computed|(?<![a-z])cdwi", re.IGNORECASE)
T2_NAME = re.compile(r"t2(?!\*|star|\d)", re.IGNORECASE)
T2_FROM_ECHO_MS = 60
T2_FROM_REPETITION_MS = 1000


def derived_kind(image: Slice) -> SeriesKind | None:
    name, words = str(image.header.get("SeriesDescription") or ""), image.image_type
    # A protocol named "DWI with ADC" lends that name to the measured images as well.
    named_adc = _ADC_NAME.search(name) and not words & {"ORIGINAL", "TRACEW"}
    if words & _DERIVED_TYPES or _COMPUTED_NAME.search(name):
        return "derived"
    if words & _ADC_TYPES or named_adc:
        return "adc"
    return "derived" if words >= {"DERIVED", "SECONDARY"} and "TRACEW" not in words else None


def anatomical_kind(image: Slice) -> SeriesKind:
    """T2-weighted is a spin echo with long echo and repetition times. Its name counts only where those are missing."""
    header = image.header
    contrast = group_of(header, image.frame, "MRImageFrameTypeSequence").get("AcquisitionContrast")
    if "DIFFUSION" in image.image_type or words_of(header.get("ScanningSequence")) & {"EP", "GR", "IR"}:
        return "anatomical"
    if contrast and contrast != "UNKNOWN":
        return "t2" if contrast == "T2" else "anatomical"
    echo = header.get("EchoTime") or group_of(header, image.frame, "MREchoSequence").get("EffectiveEchoTime")
    repetition = group_of(header, image.frame, "MRTimingAndRelatedParametersSequence").get("RepetitionTime")
    if echo and repetition:
        return "t2" if echo >= T2_FROM_ECHO_MS and repetition >= T2_FROM_REPETITION_MS else "anatomical"
    return "t2" if T2_NAME.search(str(header.get("SeriesDescription") or "")) else "anatomical"
