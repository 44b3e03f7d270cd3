from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.evidence.decision import DecisionCurve
from isthmus.models.evidence.summary import CohortEvidence, Estimate
from isthmus.models.validation.findings import Findings


class ValidationSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    version: str
    dataset_id: int
    dataset_name: str
    local: bool = Field(description="The cases come from this hospital")
    simulated: bool = Field(description="The data set is simulated")
    counts_as_evidence: bool = Field(description="It has enough cases of each class, and real ones for a real model")
    cases: int = Field(description="With those that were refused, and without those that the version has seen")
    auc: Estimate
    created_at: datetime


class ValidationView(ValidationSummary):
    shown_to_physicians: bool
    cohort: CohortEvidence
    findings: Findings
    decision_curve: DecisionCurve | None = Field(description="At the site's prevalence, for a positive class")
