"""Small, sound uploads of every kind. Each is a mapping from file name to content."""

import io
import json
import zipfile

import nibabel
import numpy as np
import openpyxl
from PIL import Image
from pydicom import dcmread, uid

from isthmus.models.simulation.slides import simulate_field, write_whole_slide
from tests.models.inputs.samples import dicom, encoded, region, rgb, scan
from tests.support import mri
from tests.support.observations import bundle, observation, quantity
from tests.support.patients import ANNA
from tests.support.slides import write_dicom_level

TABLE = [
    ["patient", "age", "sex", "date", "TSH (mIU/L)", "FT4 (pmol/L)", "size_mm"],
    ["A", 46, "F", "2020-05-01", "<0.01", 15.2, 14.5],
    ["B", 61, "M", "2021-06-02", 1.677, 12, 8],
]
LABS = {"age": 46, "sex": "F", "labs": {"tsh": {"value": 0.3, "unit": "mIU/L"}, "ft4": "15 pmol/L"}, "size_mm": 12}
FHIR = "fhir.json"
FT4 = observation(15, "pmol/L", loinc="14920-3")


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def saved(dataset):
    dataset.save_as(buffer := io.BytesIO())
    return buffer.getvalue()


def _ultrasound():
    grey = np.ascontiguousarray(scan()[::6, ::6])
    tags = {**ANNA, "StudyInstanceUID": "1.2.3", "StudyDate": "20200501", "PatientAge": "050Y", "InstanceNumber": 1}
    tags |= {"SequenceOfUltrasoundRegions": [region(2, 2, 50, 70), region(52, 2, 100, 70)], "PixelAspectRatio": [1, 1]}
    still = dicom(grey, **tags)
    packed = dcmread(io.BytesIO(still))
    packed.compress(uid.RLELossless, encoding_plugin="pydicom")
    colours = {
        f"{colour}PaletteColorLookupTable{part}": value
        for colour in ("Red", "Green", "Blue")
        for part, value in {"Descriptor": [256, 0, 16], "Data": (np.arange(256, dtype="<u2") * 257).tobytes()}.items()
    }
    frames = {"save_all": True, "append_images": [Image.fromarray(255 - grey)] * 2}
    return {
        "still.dcm": still,
        "rle.dcm": saved(packed),
        "bare.dcm": dicom(grey, syntax=uid.ImplicitVRLittleEndian, bare=True, **tags),
        "loop.dcm": dicom(np.stack([rgb(grey)] * 3), photometric="RGB", **tags),
        "palette.dcm": dicom(grey, photometric="PALETTE COLOR", **tags, **colours),
        "loop.png": encoded(grey, **frames),
        "pages.tiff": encoded(grey, "TIFF", **frames),
        "deep.png": encoded(grey.astype(np.uint16) * 16),
        **{f"frame.{kind.lower()}": encoded(rgb(grey), kind) for kind in ("JPEG", "BMP", "WEBP")},
    }


def _tables():
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    book.save(workbook := io.BytesIO())
    return {
        "labs.csv": "\n".join(",".join(map(str, row)) for row in TABLE).encode(),
        "long.csv": b"patient;test;value;unit;range\nA;TSH;0,3;mIU/L;0,4-4,0\nA;Free T4;1,2;ng/dL;0,8-1,8\n",
        "labs.json": json.dumps(LABS).encode(),
        "labs.xlsx": workbook.getvalue(),
    }


def seeds(folder):
    """By name. `folder` is scratch."""
    single = _ultrasound() | _tables()
    single["exam.zip"] = zipped({name: single[name] for name in ("still.dcm", "frame.jpeg", "labs.csv")})
    tissue = simulate_field(1, papillary_share=0.5, size=(256, 256))
    write_whole_slide(folder / "slide.tiff", tissue)
    write_dicom_level(folder / "slide.dcm", tissue[:128, :128], series="1.2.5")
    single |= {name: (folder / name).read_bytes() for name in ("slide.tiff", "slide.dcm")}
    volume = np.full((2, 8, 8), 1e-3)
    exam = [
        *mri.mr_series(folder, volume * 1e5, prefix="t2-", **mri.T2_TAGS),
        *mri.dwi_series(folder, volume, (0, 800)),
    ]
    diffusion = np.stack([mri.block_mask().get_fdata() * signal + 50 for signal in (900, 300)], axis=-1)
    return {name: {name: content} for name, content in single.items()} | {
        "FHIR bundle": {FHIR: json.dumps(bundle(observation(referenceRange=[{"low": quantity(0.4)}]), FT4)).encode()},
        "Data set": {
            "labels.csv": b"file,label,patient,split,xmin,ymin,xmax,ymax\na.jpeg,benign,A,test,1,2,30,40\n",
            "about.json": b'{"name": "made up", "simulated": true}',
            "a.jpeg": single["frame.jpeg"],
        },
        "MRI series": {path.name: path.read_bytes() for path in exam},
        "NIfTI exam": {
            "dwi.nii.gz": mri.nifti_bytes(nibabel.Nifti1Image(diffusion.astype(np.int16), mri.T2_AFFINE)),
            "dwi.bval": b"0 800\n",
            "mask.nii": mri.block_mask().to_bytes(),
        },
    }
