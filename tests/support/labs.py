"""Findings at both ends of the clinical model."""

SUSPICIOUS = {
    "age": "38",
    "size": "9 mm",
    "composition": "solid",
    "echogenicity": "hypoechoic",
    "shape": "irregular",
    "margin": "ill_defined",
    "calcification": "punctate",
    "blood_flow": "increased",
}
BLAND = {
    "age": "60",
    "size": "30 mm",
    "composition": "cystic",
    "echogenicity": "anechoic",
    "shape": "regular",
    "margin": "smooth",
    "calcification": "none",
    "blood_flow": "normal",
    "multifocal": "yes",
}
