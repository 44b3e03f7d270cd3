"""What an admin chooses for a new data set."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from isthmus.app.datasets.tables import MAX_NAME_LENGTH
from isthmus.app.problems import Problem
from isthmus.app.wording import label

BuildTask = Literal["nodule", "subtype", "clinical_risk", "mri_malignancy", "histology", "fusion"]


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(description="It is shown beside the evidence, and is written into models trained on it")
    test_percent: int = Field(30, ge=5, le=60, description="Of the patients whose split is drawn")

    @field_validator("name")
    @classmethod
    def _tidied(cls, typed: str) -> str:
        name = " ".join(typed.split())
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()) or name.isdecimal():
            raise ValueError(f"give 1 to {MAX_NAME_LENGTH} visible characters, and not digits alone")
        return name


class ImportPlan(Plan):
    redraw: bool = Field(False, description="Draw the splits anew, whatever the data set says")


class BuildPlan(Plan):
    task: BuildTask = Field("nodule", description="It decides which inputs become rows, and their labels")


def read_plan[Chosen: Plan](kind: type[Chosen], typed: Mapping[str, object]) -> Chosen:
    """From a form or a command."""
    try:
        return kind.model_validate(typed)
    except ValidationError as error:
        first = error.errors()[0]
        raise Problem(422, f"{label(str(first['loc'][0]))}: {first['msg'].removeprefix('Value error, ')}.") from None
