"""The reference ranges of this site's assays. A result keeps the ranges that it was made with."""

from collections.abc import Mapping

from sqlalchemy import delete, select

from isthmus.app.labs.tables import SiteRange
from isthmus.app.site import Site
from isthmus.models.inputs.labs.values import ReferenceRange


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
