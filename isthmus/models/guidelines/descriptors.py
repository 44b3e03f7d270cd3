"""What a physician says of a nodule, in the lexicon of ACR TI-RADS (Grant et al., J Am Coll Radiol 2015)."""

from typing import Literal, Self, get_args

from pydantic import ConfigDict, Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from isthmus.models.results import Frozen

Composition = Literal["cystic", "spongiform", "mixed", "solid", "undetermined"]
Echogenicity = Literal["anechoic", "hyperechoic", "isoechoic", "hypoechoic", "very_hypoechoic", "undetermined"]
Shape = Literal["wider_than_tall", "taller_than_wide"]
Margin = Literal["smooth", "ill_defined", "lobulated", "irregular", "extrathyroidal", "undetermined"]
Focus = Literal["comet_tail", "macrocalcification", "rim", "punctate"]
Feature = Literal["eccentric_solid_part", "broken_rim", "round"]

GROUPS = ("composition", "echogenicity", "shape", "margin", "foci")


class Descriptors(Frozen):
    """Null is "not entered", which gives no category. "undetermined" is an answer, and is scored."""

    model_config = ConfigDict(extra="forbid")

    composition: Composition | None = Field(None, description='"undetermined" means hidden by calcification')
    echogenicity: Echogenicity | None = Field(None, description="In a mixed nodule, that of the solid part")
    shape: Shape | None = Field(None, description="On the transverse view")
    margin: Margin | None = None
    foci: tuple[Focus, ...] | None = Field(None, description="All that are present; an empty list for none")
    features: tuple[Feature, ...] = Field((), description="What ATA and EU-TIRADS ask beyond ACR's descriptors")

    @field_validator("foci", "features")
    @classmethod
    def _each_once(cls, chosen: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return chosen and tuple(each for each in get_args(Focus) + get_args(Feature) if each in chosen)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.echogenicity == "anechoic" and self.composition in ("mixed", "solid", "undetermined"):
            raise PydanticCustomError(
                "contradiction",
                "Anechoic belongs to cystic nodules only. For any other, give the echogenicity of the solid part.",
            )
        return self

    def missing(self) -> list[str]:
        """A cyst is benign in every system, so it needs nothing more."""
        return [] if self.composition == "cystic" else [group for group in GROUPS if getattr(self, group) is None]

    @property
    def is_hypoechoic(self) -> bool:
        return self.echogenicity in ("hypoechoic", "very_hypoechoic")

    @property
    def has_suspicious_feature(self) -> bool:
        """The three that EU-TIRADS, K-TIRADS and ATA share."""
        uneven = self.margin in ("lobulated", "irregular", "extrathyroidal")
        return uneven or self.shape == "taller_than_wide" or "punctate" in (self.foci or ())

    def assumptions(self) -> list[str]:
        """Where ACR's words leave open what the other systems ask."""
        if self.composition == "cystic":
            return ["Taken as a pure cyst."]
        return {
            "extrathyroidal": ["Extrathyroidal extension is counted as an irregular margin."],
            "undetermined": ["A margin that cannot be determined is not counted as irregular."],
        }.get(self.margin or "", [])
