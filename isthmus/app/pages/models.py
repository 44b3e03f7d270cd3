"""The model versions, and the card of each."""

from fastapi import APIRouter, Request, Response

from isthmus.app.pages.rendering import render, see
from isthmus.app.registry.prevalence import get_prevalence
from isthmus.app.registry.versions import bundle_of, get_version, list_versions
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/models")


@router.get("")
def models_page(request: Request, service: CurrentService) -> Response:
    versions = list_versions(service)
    if len(versions) == 1:
        return see(f"{router.prefix}/{versions[0].version}")
    return render(request, "models/list.html", versions=versions)


@router.get("/{version}")
def model_card(request: Request, service: CurrentService, version: str) -> Response:
    bundle = bundle_of(service, version)
    return render(
        request,
        "models/card.html",
        bundle=bundle,
        state=get_version(service, version).state,
        prevalence=get_prevalence(service).get(bundle.manifest.task, bundle.manifest.cohort_prevalence),
    )
