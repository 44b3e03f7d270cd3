"""What a site with many cases asks of its lists. benchmarks.worklist goes on to 100,000, and to PostgreSQL."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.features.desk import Desk
from benchmarks.features.table import BROWSER, COMMAND, REST, Clock, Row, compare, warm_up
from benchmarks.monitoring import fill as fill_observations
from benchmarks.worklist import COMMON_FAMILY, COMMON_GIVEN, stock
from tests.support.browsers import chromium
from tests.support.cases import CASES

USUAL = 2_000
NAMES = f"{COMMON_GIVEN} {COMMON_FAMILY}"
Action = Callable[[Desk, Clock], None]


@contextmanager
def _comparing(scratch: Path, fill: Callable[[Desk, int], object]) -> Iterator[Callable[[str, str, Action], Row]]:
    def row(feature: str, door: str, action: Action) -> Row:
        def trial(cases: int, clock: Clock) -> None:
            action(desks[cases], clock)

        for cases in desks if door != COMMAND else ():
            warm_up(trial, cases)
        return compare(feature, door, trial, USUAL, "cases")

    with chromium() as browser, ExitStack() as running:
        desks = {cases: running.enter_context(Desk(scratch / str(cases), browser)) for cases in (USUAL, 10 * USUAL)}
        for cases, desk in desks.items():
            desk.open()
            fill(desk, cases)
        yield row


def _show(url: str, expected: str, desk: Desk, clock: Clock) -> None:
    page = desk.page
    with desk.timing(clock):
        page.goto(url)
    assert expected in page.content()


def _ask(url: str, expected: str, desk: Desk, clock: Clock, body: dict | None = None) -> None:
    with desk.timing(clock):
        reply = desk.rest.request("POST" if body else "GET", url, json=body)
    assert expected in reply.raise_for_status().text


def _search_in_browser(desk: Desk, clock: Clock) -> None:
    desk.page.goto("/")
    (box := desk.page.get_by_role("searchbox")).fill(NAMES)
    with desk.timing(clock):
        box.press("Enter")
        desk.page.wait_for_function("() => document.querySelector('#found tbody tr')", polling=5)
    assert f"{COMMON_FAMILY} {COMMON_GIVEN}" in desk.page.locator("#found").inner_text()


def _restart(desk: Desk, clock: Clock) -> None:
    desk.server.stop()
    with clock.running() as watched:
        watched.append(desk.server.start().process.pid)


def worklist(data: Path, scratch: Path) -> Iterator[Row]:
    with _comparing(scratch, lambda desk, cases: stock(desk.site, desk.rest, cases)) as row:
        yield row("Worklist", BROWSER, partial(_show, "/", "Older cases"))
        yield row("Worklist", REST, partial(_ask, CASES, "MRN0"))
        yield row("Search for two common names", BROWSER, _search_in_browser)
        search = partial(_ask, "/api/v1/worklist/search", COMMON_FAMILY, body={"text": NAMES})
        yield row("Search for two common names", REST, search)
        yield row("Follow-ups", BROWSER, partial(_show, "/follow-ups", "Overdue"))
        yield row("`serve`, until a case would be served", COMMAND, _restart)


def monitoring(data: Path, scratch: Path) -> Iterator[Row]:
    with _comparing(scratch, lambda desk, cases: fill_observations(desk.site, cases)) as row:
        yield row("Monitoring", BROWSER, partial(_show, "/admin/monitoring", "Borealis"))
        yield row("Monitoring", REST, partial(_ask, "/api/v1/admin/monitoring", "Borealis"))
