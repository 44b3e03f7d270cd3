"""The audit trail as CSV, a page at a time, so that its length costs no memory."""

from collections.abc import Iterator

from isthmus.app.audit.reading import EventView, Filters, list_events
from isthmus.app.site import Site
from isthmus.app.spreadsheets import BYTE_ORDER_MARK, csv_lines

ROWS_AT_ONCE = 2000


def as_csv(site: Site, filters: Filters) -> Iterator[str]:
    yield BYTE_ORDER_MARK + csv_lines([EventView.model_fields])
    cursor = None
    while True:
        page = list_events(site, filters, cursor=cursor, limit=ROWS_AT_ONCE)
        yield csv_lines(map(_cells, page.events))
        if not (cursor := page.next_cursor):
            return


def _cells(event: EventView) -> list[object]:
    ids = " ".join(f"{name}:{value}" for name, value in (event.ids or {}).items())
    return list((vars(event) | {"at": event.at.isoformat(timespec="milliseconds"), "ids": ids}).values())
