"""Every field that can be entered: its names, units and limits. Spellings are compared by `plain`."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from isthmus.models.inputs.labs.values import ReferenceRange


def plain(text: str) -> str:
    """Letters and digits alone: "µIU/mL" and "uIU_ml" are both "uiuml"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold().replace("μ", "u"))


def _plain_unit(text: str) -> str:
    """International units are also written U, UI and IE."""
    return re.sub("iu|ui(?!u)|ie", "u", plain(text).replace("micro", "u").replace("mc", "u"))


@dataclass(frozen=True, kw_only=True)
class Field:
    key: str
    title: str
    names: str  # Further spellings, between spaces.


@dataclass(frozen=True, kw_only=True)
class Quantity(Field):
    units: Mapping[str, float]  # What turns each into the first, which is the standard unit.
    highest: float  # In the standard unit. Set above any real result, to catch slips.

    @property
    def unit(self) -> str:
        return next(iter(self.units))

    def unit_named(self, text: str) -> str | None:
        spelling = _UNIT_WORDS.get(plain(text), text)
        return next((unit for unit in self.units if _plain_unit(unit) == _plain_unit(spelling)), None)


@dataclass(frozen=True, kw_only=True)
class Test(Quantity):
    typical: ReferenceRange  # For adults; used where neither the result nor the site gives a range.


@dataclass(frozen=True, kw_only=True)
class Choice(Field):
    options: Mapping[str, str]  # Each with its further spellings.

    def option_named(self, text: str) -> str | None:
        spelled = (option for option, names in self.options.items() if plain(text) in (plain(option), *names.split()))
        return next(spelled, None)


_UNIT_WORDS = {
    **dict.fromkeys(["y", "yr", "yrs", "year", "yo", "yearsold", "a"], "years"),
    **dict.fromkeys(["mo", "month"], "months"),
    **dict.fromkeys(["millimetres", "millimeters"], "mm"),
    **dict.fromkeys(["centimetres", "centimeters"], "cm"),
}
_ANTIBODY_UNITS = {"IU/mL": 1, "kIU/L": 1}
_PROTEIN_UNITS = {"ng/mL": 1, "µg/L": 1}
_LENGTH_UNITS = {"mm": 1, "cm": 10}

# The numbers among the names are LOINC codes.
TESTS = {
    test.key: test
    for test in [
        Test(
            key="tsh",
            title="TSH",
            names="thyrotropin thyrotrophin thyroidstimulatinghormone hstsh stsh tshbasal basaltsh 30163 115808 115790",
            units={"mIU/L": 1, "µIU/mL": 1},
            highest=2000,
            typical=ReferenceRange(low=0.4, high=4.0),
        ),
        Test(
            key="ft4",
            title="FT4",
            names="freet4 t4free freethyroxine thyroxinefree t4libre freiest4 149203 30247 68924",
            units={"pmol/L": 1, "ng/dL": 12.87, "pg/mL": 1.287, "ng/L": 1.287},
            highest=400,
            typical=ReferenceRange(low=12, high=22),
        ),
        Test(
            key="ft3",
            title="FT3",
            names="freet3 t3free freetriiodothyronine triiodothyroninefree t3libre freiest3 149286 30510",
            units={"pmol/L": 1, "pg/mL": 1.536, "ng/L": 1.536, "pg/dL": 0.01536, "ng/dL": 15.36},
            highest=150,
            typical=ReferenceRange(low=3.1, high=6.8),
        ),
        Test(
            key="tg",
            title="Tg",
            names="thyroglobulin htg 30130",
            units=_PROTEIN_UNITS,
            highest=1e7,
            typical=ReferenceRange(low=3.5, high=77),
        ),
        Test(
            key="tgab",
            title="TgAb",
            names="antitg atg antitgab tgantibody tgantibodies antithyroglobulin thyroglobulinab "
            "thyroglobulinantibody thyroglobulinantibodies antithyroglobulinantibody 80986 565366",
            units=_ANTIBODY_UNITS,
            highest=1e6,
            typical=ReferenceRange(high=115),
        ),
        Test(
            key="tpoab",
            title="TPOAb",
            names="tpo antitpo atpo antitpoab tpoantibody tpoantibodies thyroidperoxidaseab antithyroidperoxidase "
            "thyroidperoxidaseantibody thyroidperoxidaseantibodies thyroperoxidaseab 80994 564773",
            units=_ANTIBODY_UNITS,
            highest=1e6,
            typical=ReferenceRange(high=35),
        ),
        Test(
            key="trab",
            title="TRAb",
            names="trak tshrab antitshr tshreceptorab tshreceptorantibody tshreceptorantibodies "
            "thyrotropinreceptorantibody 53850",
            units={"IU/L": 1, "mIU/mL": 1},
            highest=1e4,
            typical=ReferenceRange(high=1.75),
        ),
        Test(
            key="calcitonin",
            title="Calcitonin",
            names="ctn calcitonine basalcalcitonin 19927",
            units={"pg/mL": 1, "ng/L": 1, "pmol/L": 1 / 0.292},
            highest=1e7,
            typical=ReferenceRange(high=10),
        ),
        Test(
            key="cea",
            title="CEA",
            names="carcinoembryonicantigen 20396",
            units=_PROTEIN_UNITS,
            highest=1e6,
            typical=ReferenceRange(high=3),
        ),
    ]
}

PATIENT_ID = Field(
    key="patient_id", title="Patient ID", names="id patient pid patid mrn patientno patientnumber medicalrecordnumber"
)
AGE = Quantity(
    key="age_years",
    title="Age",
    names="patientage ageatexam ageatdiagnosis ageatsurgery ageatvisit ageatscan ageattest alter edad",
    units={"years": 1, "months": 1 / 12},
    highest=125,
)
SEX = Choice(
    key="sex",
    title="Sex",
    names="gender patientsex geschlecht sexe sexo",
    options={"female": "f w woman", "male": "m man", "other": "o diverse"},
)
SIZE = Quantity(
    key="size_mm",
    title="Nodule size",
    names="size diameter nodulediameter largestdiameter maxdiameter maximumdiameter tumorsize tumoursize",
    units=_LENGTH_UNITS,
    highest=250,
)


def _node(side: str) -> Quantity:
    forms = ("{}node", "{}lymphnode", "lymphnode{}", "lymphnodes{}", "node{}", "ln{}", "{}ln", "lymph{}")
    return Quantity(
        key=f"{side}_node_mm",
        title=f"{side.title()} lymph node",
        names=" ".join(form.format(side) + ending for form in forms for ending in ("", "size", "length")),
        units=_LENGTH_UNITS,
        highest=200,
    )


_YES, _NO = "yes y true 1", "no n false 0"

FINDINGS: list[Quantity | Choice] = [
    SIZE,
    Choice(
        key="composition",
        title="Composition",
        names="",
        options={"cystic": "cyst", "spongiform": "", "mixed": "mixedcysticandsolid cysticsolid", "solid": ""},
    ),
    Choice(
        key="echogenicity",
        title="Echogenicity",
        names="echo echostrength",
        options={
            "anechoic": "",
            "hyperechoic": "hyper",
            "isoechoic": "iso",
            "hypoechoic": "hypo",
            "very_hypoechoic": "veryhypo markedlyhypoechoic",
        },
    ),
    Choice(
        key="shape",
        title="Shape",
        names="",
        options={"regular": "oval round", "irregular": "", "wider_than_tall": "wider", "taller_than_wide": "taller"},
    ),
    Choice(
        key="margin",
        title="Margin",
        names="margins border",
        options={
            "smooth": "clear welldefined circumscribed regular",
            "ill_defined": "unclear indistinct blurred",
            "lobulated": "microlobulated",
            "irregular": "spiculated",
            "extrathyroidal": "ete extrathyroidalextension",
        },
    ),
    Choice(
        key="calcification",
        title="Calcification",
        names="calcifications foci echogenicfoci",
        options={
            "none": f"{_NO} absent",
            "comet_tail": "",
            "present": _YES,
            "macrocalcification": "macro coarse macrocalcifications",
            "rim": "peripheral",
            "punctate": "micro microcalcification microcalcifications",
        },
    ),
    Choice(
        key="blood_flow",
        title="Blood flow",
        names="vascularity flow",
        options={"normal": f"{_NO} none absent", "increased": f"{_YES} enriched rich hypervascular"},
    ),
    Choice(
        key="tirads",
        title="TI-RADS",
        names="tiradscategory tiradslevel acrtirads",
        options={level: f"tr{level} tirads{level}" for level in ("1", "2", "3", "4", "4a", "4b", "4c", "5", "6")},
    ),
    Choice(
        key="gland",
        title="Gland echo pattern",
        names="echopattern glandpattern echotexture",
        options={"even": "homogeneous", "uneven": "heterogeneous inhomogeneous"},
    ),
    Choice(
        key="multifocal",
        title="Several nodules",
        names="multifocality multiplenodules multinodular",
        options={"no": f"{_NO} single solitary", "yes": f"{_YES} multiple"},
    ),
    _node("left"),
    _node("right"),
]

FIELDS: Mapping[str, Field] = {field.key: field for field in [PATIENT_ID, AGE, SEX, *TESTS.values(), *FINDINGS]}
