"""A signed case stays as it was signed, and every other change is counted."""

from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Case
from isthmus.app.problems import Problem


def case_to_change(
    session: Session, caller: Caller, case_id: str, *, revision: int | None = None, even_if_signed: bool = False
) -> Case:
    """Holds the case's row until the transaction ends, and moves it on to its next revision.

    `revision` is the one that the caller last read. Only a change that overwrites nothing may leave it out.
    """
    case = require_case(session, caller, case_id)
    session.refresh(case, with_for_update=True)
    if case.state == "signed" and not even_if_signed:
        raise Problem(409, "This case is signed, so it cannot be changed. Write an addendum instead.")
    if revision not in (None, case.revision):
        raise Problem(
            409,
            f"{case.edited_by or 'Someone'} has changed this case since you read it, so your change was not saved. "
            "Look at the case as it is now, and make the change again if it still applies.",
        )
    case.revision, case.edited_by = case.revision + 1, caller.name
    return case
