import random
from datetime import date

import pytest

from isthmus.models.guidelines.growth import Scan, growth_between, next_scan
from isthmus.models.guidelines.sizes import Diameters


def size(*mm):
    return Diameters(**dict(zip(("length_mm", "width_mm", "depth_mm"), mm, strict=False)))


@pytest.mark.parametrize(
    ("earlier", "later", "significant", "volume_percent"),
    [
        ((10, 10, 10), (12, 12, 10), True, 44),
        ((10, 10, 10), (12, 11, 10), False, 32),
        ((5, 5, 5), (6, 6, 5), False, 44),
        ((5, 5, 5), (6, 6, 6), True, 73),
        ((10, 10, 10), (15, 10, 10), True, 50),
        ((10, 10, 10), (14.99, 10, 10), False, 49),  # Never printed as the +50% that it misses.
        ((10, 10, 10), (11.9, 12, 10), False, 43),
        ((20, 20, 20), (23, 23, 20), False, 32),  # 3 mm, but 15%.
        ((8.2, 8.2, 20), (10.2, 10.2, 15), True, 16),  # 10.2 - 8.2 < 2 in floats.
        ((10.5, 10.5, 9), (12.6, 12.6, 9), True, 44),
        ((20, 15, 10), (10, 15, 10), False, -50),
        ((10, 10), (12, 12), True, None),
        ((10, 10), (10, 10), None, None),
        ((10,), (30, 20, 20), None, None),
        ((None, 10, 10), (12, 12, None), None, None),
    ],
)
def test_significant_growth(earlier, later, significant, volume_percent):
    growth = growth_between(size(*earlier), size(*later))
    assert (growth.significant, growth.volume_percent) == (significant, volume_percent)


def test_growth_agrees_with_whole_number_arithmetic():
    generator = random.Random(0)
    for _ in range(3000):
        old = [generator.randrange(40, 160, 5) for _ in range(3)]  # Tenths of a millimetre.
        new = [generator.choice([each, each + 20, each * 6 // 5, each * 3 // 2, each + 19]) for each in old]
        grown = sum(5 * b >= 6 * a and b - a >= 20 for a, b in zip(old, new, strict=True))
        expected = grown >= 2 or 2 * new[0] * new[1] * new[2] >= 3 * old[0] * old[1] * old[2]
        assert growth_between(*(size(*(each / 10 for each in mm)) for mm in (old, new))).significant == expected


def scan(day, level=4, mm=(12, 10, 10), of_concern=True):
    return Scan(day=date.fromisoformat(day), level=level, size=size(*mm), of_concern=of_concern)


@pytest.mark.parametrize(("level", "years"), [(3, [1, 3, 5]), (4, [1, 2, 3, 5]), (5, [1, 2, 3, 4, 5])])
def test_a_stable_nodule_follows_its_level_and_then_stops(level, years):
    scans = [scan("2010-06-15", level)]
    while due_on := next_scan(scans).due_on:
        scans.append(scan(str(due_on), level))
    assert [each.day for each in scans[1:]] == [date(2010 + each, 6, 15) for each in years]


@pytest.mark.parametrize(
    ("scans", "due_on"),
    [
        ([scan("2020-02-29")], "2021-02-28"),
        ([scan("2020-06-15"), scan("2021-04-20")], "2022-06-15"),  # A little early for year 1.
        ([scan("2020-06-15"), scan("2020-11-01")], "2021-06-15"),  # Too early to stand for it.
        ([scan("2020-06-15", 3), scan("2023-06-15", 4)], "2024-06-15"),
        ([scan("2020-06-15", 3), scan("2021-06-15", None), scan("2023-06-15", 4, of_concern=False)], "2024-06-15"),
        ([scan("2012-01-01", of_concern=False), scan("2020-06-15")], "2021-06-15"),
        ([scan("2015-06-15"), scan("2020-06-15", mm=(14.4, 12, 10))], "2021-06-15"),
        ([scan("2015-06-15", mm=(12,)), scan("2020-06-15")], "2021-06-15"),
        ([scan("2015-06-15"), scan("2017-06-15", mm=(10, 8, 8)), scan("2020-06-15")], "2021-06-15"),
        ([scan("2010-06-15", mm=(10, 8, 8)), scan("2015-06-15"), scan("2020-06-15")], "None"),
    ],
)
def test_the_next_scan(scans, due_on):
    assert str(next_scan(scans).due_on) == due_on


@pytest.mark.parametrize("last", [scan("2020-06-15", of_concern=False), scan("2020-06-15", 2, of_concern=False)])
def test_no_scan_for_a_nodule_below_its_follow_up_size(last):
    assert next_scan([scan("2019-06-15"), last]) is None
