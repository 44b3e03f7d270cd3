"""The reference ranges of this site's assays. A result keeps the ranges that it was made with."""

from collections.abc import Mapping

from sqlalchemy import delete, select

from isthmus.app.labs.tables import SiteRange
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.inputs.labs.catalogue import TESTS, Test
from isthmus.models.inputs.labs.numbers import LabsError, Notation
from isthmus.models.inputs.labs.parsing import read_range
from isthmus.models.inputs.labs.values import ReferenceRange
from isthmus.models.inputs.table import StoredNumber


def get_ranges(site: Site) -> dict[str, ReferenceRange]:
    """By test. One that the site has not set is left out."""
    with site.database.read() as session:
        return {row.test: ReferenceRange(low=row.low, high=row.high) for row in session.scalars(select(SiteRange))}


def set_ranges(site: Site, ranges: Mapping[str, ReferenceRange | None]) -> None:
    """None goes back to the typical range."""
    with site.database.write() as session:
        for test, reference in ranges.items():
            if reference:
                session.merge(SiteRange(test=test, low=reference.low, high=reference.high))
            else:
                session.execute(delete(SiteRange).where(SiteRange.test == test))


def require_test(key: str) -> Test:
    if key not in TESTS:
        raise Problem(404, f"There is no such test. Use one of {', '.join(TESTS)}.")
    return TESTS[key]


def read_site_range(key: str, low: str | float | None, high: str | float | None, unit: str) -> ReferenceRange | None:
    """From typed texts or numbers. None if both ends are empty."""
    test = require_test(key)
    low, high = (
        end.strip() if isinstance(end, str) else StoredNumber("" if end is None else end) for end in (low, high)
    )
    try:
        return read_range(test, {"low": low, "high": high}, unit, Notation())
    except LabsError as error:
        raise Problem(422, f"{test.title}: {error}") from None
