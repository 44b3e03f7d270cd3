"""The demo's exams, oldest first. Each is there for the pages that it fills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from isthmus.app.outcomes.recording import NewOutcome
from isthmus.demo.files import WriteFiles, colour_doppler, marked_mri, ultrasound, whole_slide
from isthmus.models.guidelines.descriptors import Descriptors
from isthmus.models.simulation.ultrasound_sets import LOOKS


@dataclass(frozen=True, kw_only=True)
class Review:
    """What a physician has entered for the exam's nodule."""

    descriptors: Descriptors
    size_mm: tuple[float, float, float]  # Length, width, depth.
    seen_in: str | None = None  # The key of the earlier exam that showed it.
    outcome: NewOutcome | None = None
    signed: bool = False


@dataclass(frozen=True, kw_only=True)
class Exam:
    key: str
    patient: int
    days_ago: int = 0
    files: Sequence[WriteFiles] = ()
    labs: Mapping[str, str] = field(default_factory=dict)
    tasks: Sequence[str] = ()  # Asked of its first input on request.
    review: Review | None = None


_TR4 = Descriptors(composition="solid", echogenicity="hypoechoic", shape="wider_than_tall", margin="smooth", foci=())
_TR5 = _TR4.model_copy(update={"echogenicity": "very_hypoechoic", "margin": "irregular", "foci": ("punctate",)})
_SUSPICIOUS_LOOK: Mapping[str, Any] = LOOKS["nodule"]["malignant"]
_SUSPICIOUS_FINDINGS = {
    "age": "38",
    "size": "9 mm",
    "composition": "solid",
    "echogenicity": "hypoechoic",
    "shape": "irregular",
    "margin": "ill_defined",
    "calcification": "punctate",
    "blood_flow": "increased",
}

EXAMS = [
    Exam(
        key="earlier-exam",
        patient=8,
        days_ago=380,
        files=[ultrasound("Simulated first exam.dcm", 3, size_px=110)],
        review=Review(descriptors=_TR4, size_mm=(12, 11, 8), signed=True),
    ),
    Exam(
        key="later-exam",
        patient=8,
        days_ago=2,
        files=[ultrasound("Simulated follow-up.dcm", 3, size_px=145)],
        review=Review(descriptors=_TR4, size_mm=(16, 14, 10), seen_in="earlier-exam"),
    ),
    Exam(
        key="signed",
        patient=7,
        days_ago=21,
        files=[ultrasound("Simulated exam with cytology.dcm", 5, **_SUSPICIOUS_LOOK)],
        review=Review(
            descriptors=_TR5, size_mm=(19, 17, 12), outcome=NewOutcome(kind="cytology", result="VI"), signed=True
        ),
    ),
    Exam(key="refused", patient=6, files=[colour_doppler("Simulated colour Doppler.dcm", 6)]),
    Exam(key="disagreement", patient=5, files=[marked_mri(900_001, malignant=False)], labs=_SUSPICIOUS_FINDINGS),
    Exam(
        key="labs",
        patient=4,
        labs={
            "age": "61",
            "sex": "female",
            "TSH": "<0.01 mIU/L",
            "FT4": "29 pmol/L",
            "FT3": "8.4 pmol/L",
            "TPOAb": "12 IU/mL",
            "size": "28 mm",
            "composition": "mixed",
            "echogenicity": "isoechoic",
            "shape": "regular",
            "margin": "smooth",
            "calcification": "none",
        },
    ),
    Exam(
        key="slide",
        patient=3,
        files=[whole_slide("Simulated slide.tiff", 4, papillary_share=0.9)],
        labs={
            **_SUSPICIOUS_FINDINGS,
            "Tg": "180 ng/mL",
            "TgAb": "300 IU/mL",
            "TPOAb": "20 IU/mL",
            "tirads": "5",
            "left_node_mm": "14",
            "right_node_mm": "4",
        },
    ),
    Exam(key="mri", patient=2, files=[marked_mri(900_002, malignant=True)]),
    Exam(
        key="ultrasound",
        patient=1,
        files=[ultrasound("Simulated ultrasound.dcm", 1, **_SUSPICIOUS_LOOK)],
        tasks=["subtype"],
    ),
]
