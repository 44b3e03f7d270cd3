import itertools
import math
from typing import get_args

import pytest
from pydantic import ValidationError

from isthmus.models.guidelines import acr, descriptors
from isthmus.models.guidelines.descriptors import Descriptors
from isthmus.models.guidelines.plan import Scored, plan_for
from isthmus.models.guidelines.sizes import Diameters, rounded_mm
from isthmus.models.guidelines.systems import assess_all, disagreement

WORDS = {
    **{each: ("composition", each) for each in ("cystic", "spongiform", "mixed", "solid")},
    "hidden": ("composition", "undetermined"),
    "anechoic": ("echogenicity", "anechoic"),
    **{each: ("echogenicity", f"{each}echoic") for each in ("hyper", "iso", "hypo", "very_hypo")},
    "shadowed": ("echogenicity", "undetermined"),
    "taller": ("shape", "taller_than_wide"),
    **{each: ("margin", each) for each in ("ill_defined", "lobulated", "irregular", "extrathyroidal")},
}


def nodule(words):
    """Unless the words say otherwise, it is wider than tall and smooth, with no foci."""
    words = words.split()
    fields = {"shape": "wider_than_tall", "margin": "smooth"} | dict(WORDS[each] for each in words if each in WORDS)
    features = [each for each in words if each in get_args(descriptors.Feature)]
    return Descriptors(**fields, features=features, foci=[each for each in words if each not in {*WORDS, *features}])


def said(assessment):
    """Outside ACR, "no" is no FNA, with or without another scan."""
    return (
        f"{assessment.category} {({'fna': 'FNA', 'consider_fna': 'consider', None: '-'}).get(assessment.advice, 'no')}"
    )


# Descriptors | mm | ACR | EU | K | ATA. Worked out on paper from the guidelines' tables.
WORKED = """
cystic anechoic                  | 40.0 | 0 TR1 none      | 2 no       | 2 no       | benign no
spongiform iso                   | 19.9 | 0 TR1 none      | 2 no       | 2 no       | very_low no
spongiform iso                   | 20.0 | 0 TR1 none      | 2 no       | 2 no       | very_low consider
mixed iso                        | 20.0 | 2 TR2 none      | 3 no       | 3 no       | very_low consider
mixed iso                        | 20.1 | 2 TR2 none      | 3 FNA      | 3 FNA      | very_low consider
mixed iso eccentric_solid_part   | 15.0 | 2 TR2 none      | 3 no       | 3 no       | low FNA
mixed hypo eccentric_solid_part  | 25.0 | 3 TR3 fna       | 4 FNA      | 3 FNA      | low FNA
solid iso                        | 14.9 | 3 TR3 none      | 3 no       | 3 no       | low no
solid iso                        | 15.0 | 3 TR3 follow_up | 3 no       | 3 no       | low FNA
solid iso                        | 20.0 | 3 TR3 follow_up | 3 no       | 3 no       | low FNA
solid hyper ill_defined          | 24.9 | 3 TR3 follow_up | 3 FNA      | 3 FNA      | low FNA
solid iso                        | 25.0 | 3 TR3 fna       | 3 FNA      | 3 FNA      | low FNA
solid hypo                       |  9.9 | 4 TR4 none      | 4 no       | 4 no       | intermediate no
solid hypo                       | 10.0 | 4 TR4 follow_up | 4 no       | 4 no       | intermediate FNA
solid hypo                       | 14.9 | 4 TR4 follow_up | 4 no       | 4 consider | intermediate FNA
solid hypo                       | 15.0 | 4 TR4 fna       | 4 no       | 4 consider | intermediate FNA
solid hypo                       | 15.1 | 4 TR4 fna       | 4 FNA      | 4 FNA      | intermediate FNA
solid very_hypo                  | 12.0 | 5 TR4 follow_up | 5 FNA      | 4 consider | intermediate FNA
solid iso macrocalcification     | 15.0 | 4 TR4 fna       | 3 no       | 3 no       | low FNA
solid iso punctate               | 14.0 | 6 TR4 follow_up | 5 FNA      | 4 consider | unclassifiable -
mixed hypo punctate              | 12.0 | 6 TR4 follow_up | 5 FNA      | 4 consider | high FNA
solid iso taller                 | 16.0 | 6 TR4 fna       | 5 FNA      | 4 FNA      | unclassifiable -
solid hypo irregular             | 10.0 | 6 TR4 follow_up | 5 consider | 5 consider | high FNA
solid hypo punctate              |  4.9 | 7 TR5 none      | 5 consider | 5 no       | high no
solid hypo punctate              |  5.0 | 7 TR5 follow_up | 5 consider | 5 no       | high no
solid hypo punctate              |  9.9 | 7 TR5 follow_up | 5 consider | 5 consider | high no
solid hypo punctate              | 10.0 | 7 TR5 fna       | 5 consider | 5 consider | high FNA
solid hypo punctate              | 10.1 | 7 TR5 fna       | 5 FNA      | 5 FNA      | high FNA
solid hypo macrocalcification rim | 12.0 | 7 TR5 fna      | 4 no       | 4 consider | intermediate FNA
solid hypo taller irregular      |  8.0 | 9 TR5 follow_up | 5 consider | 5 consider | high no
solid very_hypo taller extrathyroidal macrocalcification rim punctate | 30.0 | 17 TR5 fna | 5 FNA | 5 FNA | high FNA
mixed iso comet_tail             | 22.0 | 2 TR2 none      | 3 FNA      | 2 no       | very_low consider
"""
# Where a guideline is silent; docs/guidelines.md gives each choice.
CHOSEN = """
hidden shadowed rim              | 15.0 | 5 TR4 fna       | unclassifiable - | 4 consider | unclassifiable -
hidden shadowed macrocalcification | 12.0 | 4 TR4 follow_up | unclassifiable - | 4 consider | unclassifiable -
spongiform iso punctate          | 30.0 | 0 TR1 none      | 5 FNA      | 4 FNA      | unclassifiable -
spongiform hypo                  | 21.0 | 0 TR1 none      | 2 no       | 3 FNA      | very_low consider
cystic anechoic taller           | 30.0 | 0 TR1 none      | 2 no       | 2 no       | benign no
solid iso round                  | 12.0 | 3 TR3 none      | 5 FNA      | 3 no       | low no
solid iso extrathyroidal         | 12.0 | 6 TR4 follow_up | 5 FNA      | 4 consider | unclassifiable -
solid hypo lobulated             | 12.0 | 6 TR4 follow_up | 5 FNA      | 5 FNA      | high FNA
solid hypo rim broken_rim        | 12.0 | 6 TR4 follow_up | 4 no       | 4 consider | high FNA
solid shadowed                   | 12.0 | 3 TR3 none      | unclassifiable - | unclassifiable - | unclassifiable -
"""


@pytest.mark.parametrize("row", [row for row in (WORKED + CHOSEN).splitlines() if row])
def test_worked_cases(row):
    words, mm, *expected = (cell.strip() for cell in row.split("|"))

    found = assess_all(nodule(words), float(mm))

    by_acr = f"{found.acr.points} {found.acr.category} {found.acr.advice}"
    assert [by_acr, said(found.eu), said(found.k), said(found.ata)] == expected


@pytest.mark.parametrize(
    ("system", "words", "mm", "below", "at", "above"),
    [
        ("acr", "solid iso", 15, "none", "follow_up", "follow_up"),
        ("acr", "solid iso", 25, "follow_up", "fna", "fna"),
        ("acr", "solid hypo", 10, "none", "follow_up", "follow_up"),
        ("acr", "solid hypo", 15, "follow_up", "fna", "fna"),
        ("acr", "solid hypo punctate", 5, "none", "follow_up", "follow_up"),
        ("acr", "solid hypo punctate", 10, "follow_up", "fna", "fna"),
        ("eu", "solid iso", 20, "none", "none", "fna"),
        ("eu", "solid hypo", 15, "none", "none", "fna"),
        ("eu", "solid hypo punctate", 10, "consider_fna", "consider_fna", "fna"),
        ("k", "solid iso", 20, "follow_up", "follow_up", "fna"),
        ("k", "solid hypo", 10, "follow_up", "follow_up", "consider_fna"),
        ("k", "solid hypo", 15, "consider_fna", "consider_fna", "fna"),
        ("k", "solid hypo punctate", 5, "follow_up", "follow_up", "consider_fna"),
        ("k", "solid hypo punctate", 10, "consider_fna", "consider_fna", "fna"),
        ("ata", "spongiform iso", 10, "none", "none", "follow_up"),
        ("ata", "spongiform iso", 20, "follow_up", "consider_fna", "consider_fna"),
        ("ata", "solid iso", 15, "follow_up", "fna", "fna"),
        ("ata", "solid hypo", 10, "follow_up", "fna", "fna"),
        ("ata", "solid hypo punctate", 10, "follow_up", "fna", "fna"),
    ],
)
def test_every_size_boundary(system, words, mm, below, at, above):
    sizes = (math.nextafter(mm, 0), mm, math.nextafter(mm, math.inf))

    assert [getattr(assess_all(nodule(words), size), system).advice for size in sizes] == [below, at, above]


def test_all_descriptors_together_give_no_single_point_and_never_less_advice_for_a_larger_nodule():
    foci = [each for n in range(5) for each in itertools.combinations(acr.POINTS["foci"], n)]
    urgency, totals = [None, "none", "follow_up", "consider_fna", "fna"], set()
    for *chosen, focus in itertools.product(*(acr.POINTS[group] for group in descriptors.GROUPS[:4]), foci):
        if chosen[1] == "anechoic" and chosen[0] not in ("cystic", "spongiform"):
            continue
        described = Descriptors(**dict(zip(descriptors.GROUPS, [*chosen, focus], strict=True)))
        small, large = (assess_all(described, mm) for mm in (10, 22))
        totals.add(small.acr.points)
        for a, b in zip(small.each(), large.each(), strict=True):
            assert a.category == b.category is not None
            assert urgency.index(a.advice) <= urgency.index(b.advice)
    assert totals == {0, *range(2, 18)}


def test_a_focus_counts_once():
    assert acr.assess(nodule("solid iso punctate punctate"), None).points == 6


def test_a_spongiform_nodule_with_a_suspicious_descriptor_gets_a_warning():
    assert "Check its composition" in acr.assess(nodule("spongiform iso punctate"), 30).notes[0]
    assert acr.assess(nodule("spongiform iso comet_tail"), 30).notes == []


@pytest.mark.parametrize("composition", ["mixed", "solid", "hidden"])
def test_only_a_cyst_is_anechoic(composition):
    with pytest.raises(ValidationError, match="cystic nodules only"):
        nodule(f"{composition} anechoic")


def test_no_size_gives_a_category_without_advice():
    found = assess_all(nodule("solid hypo"), None)

    assert (found.acr.points, found.acr.level) == (4, 4)
    assert [each.advice for each in found.each()] == [None] * 4


@pytest.mark.parametrize("group", descriptors.GROUPS)
def test_a_missing_descriptor_gives_no_category(group):
    found = assess_all(nodule("solid hypo").model_copy(update={group: None}), 20)

    assert [(each.category, each.advice, each.missing) for each in found.each()] == [(None, None, [group])] * 4


def test_a_child_gets_no_adult_risk_or_advice():
    found = assess_all(nodule("solid hypo punctate"), 20, child=True)

    assert found.acr.category == "TR5"
    assert {(each.risk, each.rule, each.advice) for each in found.each()} == {(None, None, None)}


@pytest.mark.parametrize(
    ("zone", "words", "mm", "ending"),
    [
        ("high", "solid iso", 12, "low-suspicion category in ACR TI-RADS, EU-TIRADS, K-TIRADS, ATA."),
        ("low", "solid very_hypo", 12, "the highest category in EU-TIRADS and advice for FNA in ATA."),
        ("high", "solid hypo punctate", 4, None),
        ("low", "solid iso", 12, None),
        ("indeterminate", "solid hypo punctate", 12, None),
    ],
)
def test_disagreement_with_the_model_names_the_systems(zone, words, mm, ending):
    sentence = disagreement(zone, assess_all(nodule(words), mm))

    assert sentence.endswith(ending) if ending else sentence is None


BY_POINTS = {
    2: "mixed iso",
    3: "solid iso",
    4: "solid hypo",
    7: "solid hypo punctate",
    9: "solid hypo taller irregular",
}


def plan(*nodules, **more):
    scored = [
        Scored(number=number, acr=acr.assess(nodule(BY_POINTS[points]), mm), size_mm=mm)
        for number, (points, mm) in enumerate(nodules, start=1)
    ]
    return plan_for(scored, **more)


def test_four_nodules_are_reported_and_two_biopsied_by_points_and_then_size():
    advised = plan((3, 40), (7, 11), (4, 16), (4, 22), (2, 45))

    assert (advised.reported, advised.fna, advised.follow_up) == ([2, 4, 3, 1], [2, 4], [3, 1])
    assert "at most two" in advised.sentences[2]


def test_a_small_suspicious_nodule_takes_no_biopsy_from_the_others():
    advised = plan((9, 7), (4, 16), (3, 26))

    assert (advised.fna, advised.follow_up) == ([2, 3], [1])


def test_a_nodule_to_biopsy_is_reported_even_as_the_fifth():
    advised = plan(*[(7, 6)] * 5, (3, 30))

    assert (advised.reported, advised.fna) == ([1, 2, 3, 4, 6], [6])
    assert "leaves out nodule 5" in advised.sentences[-1]


def test_a_suspicious_node_is_biopsied_whatever_the_nodules_score():
    advised = plan((2, 8), suspicious_node=True)

    assert (advised.node_fna, advised.fna) == (True, [])
    assert advised.sentences[0].startswith("FNA of the suspicious lymph node")


def test_a_low_tsh_puts_scintigraphy_before_fna():
    assert "scintigraphy first" in plan((4, 15), low_tsh=True).sentences[0]
    assert not plan((4, 12), low_tsh=True).scintigraphy_first


def test_volume_is_an_ellipsoids():
    assert Diameters(length_mm=20, width_mm=15, depth_mm=10).volume_ml == pytest.approx(1.571, abs=5e-4)
    assert Diameters(length_mm=20, width_mm=15).volume_ml is None


@pytest.mark.parametrize(
    ("mm", "shown"), [(12.34, 12.3), (9.96, 9.96), (10.04, 10.04), (14.997, 14.997), (15, 15), (150 * 0.1 + 2e-15, 15)]
)
def test_rounding_never_reaches_a_threshold(mm, shown):
    assert rounded_mm(mm) == shown
