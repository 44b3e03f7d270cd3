"""A command's row in the audit trail."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isthmus.app.audit.tables import Action
    from isthmus.app.site import Site


def audit(site: Site, action: Action, what: str, **ids: Any) -> None:
    from isthmus.app.audit.events import COMMAND, record

    with site.database.write() as session:
        record(session, COMMAND, action, what, **ids)
