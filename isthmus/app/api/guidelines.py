"""The guidelines as calculators. Nothing is stored."""

from fastapi import APIRouter
from pydantic import Field

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.models.guidelines import acr, ata, eu, korean
from isthmus.models.guidelines.assessment import Assessment
from isthmus.models.guidelines.descriptors import Descriptors
from isthmus.models.guidelines.sizes import Millimetres
from isthmus.models.guidelines.systems import Assessments, assess_all

router = APIRouter(prefix="/api/v1/guidelines", tags=["Guidelines"], max_body_size=16 * 1024)


class AdultNodule(Descriptors):
    size_mm: Millimetres | None = Field(None, description="The largest diameter; without it there is no advice")


@router.post("")
async def all_systems(nodule: AdultNodule, _: CurrentCaller) -> Assessments:
    return assess_all(nodule, nodule.size_mm)


@router.post("/acr", summary=acr.SYSTEM)
async def acr_tirads(nodule: AdultNodule, _: CurrentCaller) -> acr.AcrAssessment:
    return acr.assess(nodule, nodule.size_mm)


@router.post("/eu", summary=eu.SYSTEM)
async def eu_tirads(nodule: AdultNodule, _: CurrentCaller) -> Assessment:
    return eu.assess(nodule, nodule.size_mm)


@router.post("/k", summary=korean.SYSTEM)
async def k_tirads(nodule: AdultNodule, _: CurrentCaller) -> Assessment:
    return korean.assess(nodule, nodule.size_mm)


@router.post("/ata", summary=ata.SYSTEM)
async def ata_pattern(nodule: AdultNodule, _: CurrentCaller) -> Assessment:
    return ata.assess(nodule, nodule.size_mm)
