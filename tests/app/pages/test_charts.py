from hypothesis import given, settings
from hypothesis import strategies as st

from isthmus.app.pages.charts import ZoneScale, band_outline, roc_line
from isthmus.models.evidence.summary import RocBand, RocCurve
from isthmus.models.evidence.zones import ZONES, ZoneEdges

shares = st.floats(0, 1)


def test_a_roc_curve_rises_from_the_bottom_left_corner():
    curve = RocCurve(thresholds=[0.9, 0.1], false_positive_rate=[0.25, 1], true_positive_rate=[0.9, 1])

    assert roc_line(curve) == "0,200 50,20 200,0"


def test_a_band_runs_out_along_its_top_and_back_along_its_bottom():
    band = RocBand(false_positive_rate=[0, 1], low=[0.25, 1], high=[0.5, 1])

    assert band_outline(band) == "0,100 200,0 0,150"


@settings(derandomize=True, deadline=None)
@given(shares, shares, shares)
def test_the_marker_stands_in_the_third_of_its_own_zone(one, other, p_cohort):
    edges = ZoneEdges(low_below=min(one, other), high_from=max(one, other))
    zone = edges.zone_of(p_cohort)

    assert ZONES[int(3 * ZoneScale(edges, 0.7, 0.1).share_of_bar(p_cohort, zone))] == zone
