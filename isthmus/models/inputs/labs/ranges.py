"""Which reference range judges a value."""

from collections.abc import Mapping
from typing import Literal

from isthmus.models.inputs.labs.catalogue import TESTS
from isthmus.models.inputs.labs.values import Labs, Level, ReferenceRange

RangeSource = Literal["result", "site", "typical"]
SiteRanges = Mapping[str, ReferenceRange]


def range_for(labs: Labs, key: str, site: SiteRanges) -> tuple[ReferenceRange, RangeSource]:
    """Ranges depend on the assay, so the one sent with a result wins."""
    if key in labs.tests and (sent := labs.tests[key].reference):
        return sent, "result"
    return (site[key], "site") if key in site else (TESTS[key].typical, "typical")


def level_of(labs: Labs, key: str, site: SiteRanges) -> Level | None:
    """None for a test that is missing, given in words, or a bound that leaves it open."""
    return labs.tests[key].level_in(range_for(labs, key, site)[0]) if key in labs.tests else None
