"""What a request means to the audit trail. Every route is recorded, unless this module says otherwise."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from isthmus.app.accounts.policy import READING_METHODS
from isthmus.app.audit.events import NOBODY, Event
from isthmus.app.audit.tables import Action
from isthmus.app.cases.reading import CASE_ID
from isthmus.app.wording import label

# These show and change nothing of a patient or of the site. A line covers its path and all below it.
UNRECORDED = ("/account/session", "/api/v1/guidelines", "/metrics")
# The success of these three kinds is recorded by `milestones`.
SIGNATURES = {
    "POST /api/v1/exams/{case_id}/report/signature",
    "POST /api/v1/exams/{case_id}/report/addenda",
    "POST /cases/{case_id}/report/addenda",
}
SIGN_INS = {"POST /sign-in", "POST /welcome", "GET /sign-in/provider/return"}
NEW_CASES = {
    "POST /api/v1/cases",
    "POST /api/v1/cases/sample",
    "POST /cases/sample",
    "POST /dicomweb/studies",
    "POST /dicomweb/studies/{study_uid}",
}
# A report in a form that is made to be taken elsewhere. Any reply that is a download counts as well.
_EXPORT = re.compile(r"/api/v1/cases/\{case_id\}/(\w+\.\w+|fhir|sr)")
# Other parameters, such as a tile's place or a DICOM UID, are left out.
_KEPT_PARAMETER = re.compile(r"\w+_id|number|version|task|test")
_ACRONYM = re.compile(r"\b(pdf|fhir|dicom|csv|mri)\b", re.IGNORECASE)
_OWN_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


def action_of(method: str, path: str, *, is_download: bool = False) -> Action | None:
    """Of a request that succeeded, by its route's pattern."""
    if f"{method} {path}" in SIGNATURES | SIGN_INS | NEW_CASES or any(
        f"{path}/".startswith(f"{line}/") for line in UNRECORDED
    ):
        return None
    if is_download or _EXPORT.fullmatch(path):
        return "exported"
    if method in READING_METHODS:
        return "viewed"
    if path.endswith("/search"):  # A POST only so that its words stay out of the URL.
        return "searched"
    return "signed_out" if path == "/account/sign-out" else "changed"


def _if_random(given: str) -> str | None:
    return given if CASE_ID.fullmatch(given) else None


def event_of(
    actor_id: str | None,
    method: str,
    route: Any,
    parameters: Mapping[str, object],
    status: int,
    *,
    is_download: bool,
) -> Event | None:
    pattern, what = f"{method} {route.path}", _ACRONYM.sub(lambda word: word[0].upper(), label(route.name))
    if not actor_id:
        # A caller who is throttled could otherwise fill the trail.
        is_wrong = pattern in SIGN_INS and status >= HTTPStatus.BAD_REQUEST and status != HTTPStatus.TOO_MANY_REQUESTS
        return Event(actor_id=NOBODY, action="refused", what=what, route=pattern) if is_wrong else None
    # Only success has checked the parameters. Otherwise they could be anything that the caller typed.
    wanted = _OWN_ID if status < HTTPStatus.BAD_REQUEST else CASE_ID
    ids = {
        name: str(value)
        for name, value in parameters.items()
        if _KEPT_PARAMETER.fullmatch(name) and wanted.fullmatch(str(value))
    }
    case_id, patient_id = (_if_random(ids.pop(name, "")) for name in ("case_id", "patient_id"))
    action: Action | None = None
    if status < HTTPStatus.BAD_REQUEST:
        action = action_of(method, route.path, is_download=is_download)
    elif status == HTTPStatus.FORBIDDEN:
        action = "refused"
    elif status in (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY) and (case_id or patient_id):
        action = "viewed"  # A form that is turned down comes back with its whole page.
    if action == "viewed" and case_id:
        ids = {}  # A look at any part of a case is a look at the case.
    return action and Event(
        actor_id=actor_id, action=action, what=what, route=pattern, case_id=case_id, patient_id=patient_id, ids=ids
    )
