import numpy as np
import pytest

from isthmus.models.evidence.zones import ZoneEdges
from isthmus.models.tasks.nodule.views import combine, tracks
from tests.support.findings import ELSEWHERE, finding, result_with

EDGES = ZoneEdges(low_below=0.2, high_from=0.7)


def opinion(*files):
    return combine([[finding(p, EDGES.zone_of(p)) for p in frames] for frames in files], result_with([]), EDGES)


@pytest.mark.parametrize("p", [0.0, 0.05, 0.2, 0.7, 1.0])
def test_ten_frames_say_what_one_does(p):
    for many in (opinion([p] * 10), opinion(*[[p]] * 10)):
        assert (many.p_cohort, many.zone) == (p, EDGES.zone_of(p))


def test_log_odds_are_averaged_and_a_loop_weighs_as_much_as_a_still():
    # Odds of 9 and of 1 give odds of 3.
    assert opinion([0.9], [0.5]).p_cohort == pytest.approx(0.75)
    assert opinion([0.9], [0.5] * 10).p_cohort == pytest.approx(0.75)


def test_more_noisy_frames_of_a_benign_nodule_leave_the_low_zone_less_often():
    frames = 1 / (1 + np.exp(-np.random.default_rng(0).normal(-2.5, 1.2, (200, 10))))

    one, ten = (np.mean([opinion(row[:n].tolist()).zone != "low" for row in frames]) for n in (1, 10))

    assert ten < one / 2


def test_views_at_both_ends_are_not_averaged_away_in_silence():
    assert opinion([0.1], [0.9]).views_conflict
    assert not opinion([0.1], [0.5]).views_conflict


def test_a_track_ends_where_its_finding_is_gone_or_elsewhere():
    findings = [
        finding(frame=0),
        finding(frame=10, box=(105, 125, 165, 165)),
        finding(frame=10, box=ELSEWHERE),
        finding(frame=30),
    ]

    assert tracks(result_with(findings, reasons=[None] * 4)) == [[0, 1], [2], [3]]
