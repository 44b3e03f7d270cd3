"""What the names of NIfTI files say. They carry no tags, so only names can tell what belongs together."""

import re
from pathlib import PureWindowsPath

_ENDING = re.compile(r"(\.nii)?(\.gz)?$|\.(bvals?|bvecs?|json)(\.txt)?$")
_MASK = re.compile(r"mask(?!ed)|(?<![a-z])(seg|segmentation|labels?|roi)(?![a-z])")
_SERIES_FOLDERS = {"anat", "dwi", "t2", "adc", "mask", "masks"}


def file_name(name: str) -> str:
    return PureWindowsPath(name).name  # Reads both kinds of slash.


def stem(name: str) -> str:
    """The same for dwi.nii.gz and DWI.bval."""
    return _ENDING.sub("", file_name(name).lower(), count=1)


def exam_folder(name: str) -> PureWindowsPath:
    folder = PureWindowsPath(name).parent
    return folder.parent if folder.name.lower() in _SERIES_FOLDERS else folder


def is_b_value_file(name: str) -> bool:
    return bool(re.search(r"(^|\.)bvals?(\.txt)?$", file_name(name).lower()))


def holds_b_values_of(name: str, image: str) -> bool:
    return is_b_value_file(name) and stem(name) == stem(image)


def is_sidecar(name: str) -> bool:
    """What dcm2niix writes beside a NIfTI file."""
    return is_b_value_file(name) or name.lower().endswith((".bvec", ".bvecs", ".json"))


def is_mask(name: str) -> bool:
    return bool(_MASK.search(stem(name)))
