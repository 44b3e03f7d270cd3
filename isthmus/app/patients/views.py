from datetime import date

from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.inputs.identity import Sex


class PatientView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str = Field(description="Random, and so fit for URLs")
    identifier: str = Field(description="The patient ID")
    issuer: str | None
    name: str | None
    birth_date: date | None
    sex: Sex | None
    revision: int = Field(description="Send it with a correction")
