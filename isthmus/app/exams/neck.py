"""The lymph nodes of the neck."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from isthmus.models.guidelines.sizes import Millimetres

MAX_NODES = 20

NodeLevel = Literal["I", "II", "III", "IV", "V", "VI", "VII"]
NodeFeature = Literal["round", "no_hilum", "cystic", "microcalcifications", "hyperechoic", "peripheral_flow"]


class LymphNode(BaseModel):
    model_config = ConfigDict(extra="forbid")

    side: Literal["right", "left"] | None = None
    level: NodeLevel | None = None
    short_axis_mm: Millimetres | None = None
    features: list[NodeFeature] = Field([], max_length=6)


class Neck(BaseModel):
    model_config = ConfigDict(extra="forbid")

    finding: Literal["not_examined", "normal", "suspicious"] | None = Field(None, description="Null: not entered")
    nodes: list[LymphNode] = Field([], max_length=MAX_NODES, description="The suspicious ones")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.nodes and self.finding != "suspicious":
            raise PydanticCustomError("contradiction", "Suspicious nodes are listed. Remove them first.")
        return self
