"""Simulated slides in each format, and models trained on such slides."""

import fcntl
import io
import os

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from isthmus.app.registry.versions import activate, add_version
from isthmus.app.storage import lock
from isthmus.models.bundle import Bundle
from isthmus.models.simulation.slide_dataset import QUICK_SETTINGS, write_slide_dataset
from isthmus.models.simulation.slides import simulate_field
from tests.needs import need_torch

PAPILLARY_FINDINGS = {"tg": "180 ng/mL", "tgab": "300 IU/mL", "size_mm": 9, "tirads": "5", "left_node_mm": 14}
OTHER_FINDINGS = {"tg": "20 ng/mL", "tgab": "15 IU/mL", "size_mm": 30, "tirads": "3", "left_node_mm": 3}


def trained(tmp_path_factory, task):
    """Once for all the tests of a run, in whichever of its processes asks first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"slides-{task}"
    with lock(folder.with_suffix(".lock"), fcntl.LOCK_EX):
        made = folder / "bundle"
        return Bundle.open(made) if made.exists() else train_on_simulated_slides(folder, task)


def train_on_simulated_slides(folder, task, **changes):
    """The histology model has seen fields alone, and the fusion model whole slides too."""
    need_torch()
    from isthmus.models.training import pipeline
    from isthmus.models.training.catalogue import RECIPES
    from isthmus.models.training.dataset import read_dataset
    from isthmus.models.training.run import Run

    settings, paired = QUICK_SETTINGS | changes, task == "fusion"
    write_slide_dataset(folder / "data", paired=paired, whole_slides=paired, side=max(settings["tile_px"], 128))
    run = Run(checkpoints=folder / "work", initial_weights="random", settings=settings)
    return pipeline.train(RECIPES["resnet-rf-ds"], read_dataset(folder / "data"), folder / "bundle", run, task, 1)


def install(site, *bundles):
    site.mark_as_demo()
    for bundle in bundles:
        add_version(site, bundle)
        activate(site, bundle.manifest.version)


def photograph(papillary_share, size=(320, 256), file_format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(simulate_field(1, papillary_share=papillary_share, size=size)).save(file, file_format, **options)
    return file.getvalue()


def write_dicom_level(path, pixels, *, series, microns=0.5, flavour="VOLUME", **tags):
    """One file of a DICOM slide, in tiles of 64 pixels."""
    rows, columns, _ = pixels.shape
    tiles = pixels.reshape(rows // 64, 64, columns // 64, 64, 3).swapaxes(1, 2)
    measures, groups, level = Dataset(), Dataset(), Dataset()
    measures.PixelSpacing = [microns / 1000] * 2
    groups.PixelMeasuresSequence = [measures]
    level.update(
        {
            "SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage,
            "SOPInstanceUID": uid.generate_uid(),
            "SeriesInstanceUID": series,
            "Modality": "SM",
            "ImageType": ["ORIGINAL", "PRIMARY", flavour, "NONE"],
            "DimensionOrganizationType": "TILED_FULL",
            "SharedFunctionalGroupsSequence": [groups],
            "TotalPixelMatrixColumns": columns,
            "TotalPixelMatrixRows": rows,
            "NumberOfFrames": tiles.shape[0] * tiles.shape[1],
            **{"Rows": 64, "Columns": 64, "SamplesPerPixel": 3, "PhotometricInterpretation": "RGB"},
            **{"PlanarConfiguration": 0, "BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0},
            "PixelData": np.ascontiguousarray(tiles).tobytes(),
            **tags,
        }
    )
    level.file_meta = FileMetaDataset()
    level.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    path.parent.mkdir(exist_ok=True)
    level.save_as(path, enforce_file_format=True)
    return path
