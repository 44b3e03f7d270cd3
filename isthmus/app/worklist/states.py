"""How far a physician is with a case. Call these in the transaction of the change that they record."""

from isthmus.app.cases.tables import Case, Hold
from isthmus.app.problems import Problem

HOLD_REASONS: dict[Hold, str] = {
    "mixed": "This case holds files of different patients. Split it by patient first.",
    "conflict": "It is not settled whose case this is. File it under the right patient first.",
    "split": "This upload was split into other cases. Work on those.",
}


def begin_review(case: Case) -> None:
    if case.state == "new":
        case.state = "in_review"


def mark_signed(case: Case) -> None:
    if case.hold:
        raise Problem(409, HOLD_REASONS[case.hold])
    case.state = "signed"
