"""How far a physician is with a case. Call these in the transaction of the change that they record."""

from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.tables import Case, Hold
from isthmus.app.followup.schedule import reschedule
from isthmus.app.problems import Problem
from isthmus.app.site import Site

HOLD_REASONS: dict[Hold, str] = {
    "mixed": "This case holds files of different patients. Split it by patient first.",
    "conflict": "It is not settled whose case this is. File it under the right patient first.",
    "split": "This upload was split into other cases. Work on those.",
}


def begin_review(case: Case) -> None:
    if case.state == "new":
        case.state = "in_review"


def mark_signed(site: Site, session: Session, caller: Caller, case: Case) -> None:
    """Also puts the scan that the exam calls for on the list of follow-ups."""
    if case.hold:
        raise Problem(409, HOLD_REASONS[case.hold])
    case.state = "signed"
    reschedule(site, session, caller, case)
