from datetime import date, timedelta

from tests.support.databases import on_both_databases
from tests.support.patients import ANNA, BEN, EXAMS, TR4, add_nodule, change, header, link, refile, sign, upload

DUE = "/api/v1/follow-ups"


def exam(client, day, *mm, who=ANNA, **nodule):
    case = upload(client, header(**who, StudyDate=day))
    add_nodule(client, case, *mm, **nodule)
    return case


def history(client, case):
    return client.get(f"{EXAMS}/{case['id']}/history").json()


def days_of(client, case):
    return [each["exam_date"][:4] for each in history(client, case)["nodules"][0]["appearances"]]


def due(client, **params):
    return [(each["case"]["id"], each["due_on"]) for each in client.get(DUE, params=params).json()["follow_ups"]]


@on_both_databases
def test_slow_growth_shows_against_the_first_exam(desk):
    first, second, third = (exam(desk, f"202{n}0601", 10 + n, 10 + n, 10) for n in range(3))
    # The later pair first, so that linking must carry it along.
    link(desk, third, second).raise_for_status()
    link(desk, second, first).raise_for_status()

    assert history(desk, third)["nodules"][0]["sentences"] == [
        "Since 1 Jun 2021: no significant growth (volume +19%).",
        "Since 1 Jun 2020: significant growth (2 diameters up by at least 20% and 2 mm; volume +44%).",
        "Scan again around 1 Jun 2023: year 3 of the follow-up of a TR4 nodule.",
    ]
    assert days_of(desk, second) == ["2020", "2021"]

    change(desk, "DELETE", second, "nodules/1/link").raise_for_status()
    assert days_of(desk, third) == ["2021", "2022"]


def test_growth_is_not_judged_on_a_size_that_nobody_confirmed(desk):
    first, second = exam(desk, "20200601", 5, 5, 5, confirm=False), exam(desk, "20210601", 12, 12, 12)
    assert link(desk, second, first).json()["nodules"][0]["changes"] == [{"since": "2020-06-01", "growth": None}]


def test_only_a_possible_link_is_offered_or_taken(desk):
    first, other = exam(desk, "20200601", 12), exam(desk, "20190601", 12, who=BEN)
    add_nodule(desk, first, 9, side="left")
    second = exam(desk, "20210601", 12)
    add_nodule(desk, second, 8)

    assert [each["number"] for each in history(desk, second)["nodules"][0]["candidates"]] == [1]
    assert "one patient" in link(desk, second, other).json()["detail"]
    assert "not earlier" in link(desk, first, second).json()["detail"]
    assert "on the left" in link(desk, second, first, 1, 2).json()["detail"]
    assert link(desk, second, first, 1, 3).status_code == 404
    assert [each["number"] for each in link(desk, second, first).json()["unmatched"]] == [2]
    assert "Unlink it first" in link(desk, second, first, 2, 1).json()["detail"]
    sign(desk, second)
    assert change(desk, "DELETE", second, "nodules/1/link").status_code == 409


@on_both_databases
def test_a_moved_case_leaves_the_others_linked_and_their_follow_up_right(desk):
    first, second, third = (exam(desk, f"202{n}0601", 12, 10, 10) for n in range(3))
    link(desk, second, first)
    link(desk, third, second)
    sign(desk, first)
    assert due(desk) == [(first["id"], "2021-06-01")]
    assert desk.get(DUE).json()["follow_ups"][0]["newer_case_id"] == third["id"]
    sign(desk, second)
    assert due(desk) == [(second["id"], "2022-06-01")]

    refile(desk, second, identifier="B-200").raise_for_status()

    assert (days_of(desk, second), days_of(desk, third)) == (["2021"], ["2020", "2022"])
    assert due(desk) == [(first["id"], "2021-06-01"), (second["id"], "2022-06-01")]
    page = desk.get(DUE, params={"limit": 1}).json()
    assert due(desk, cursor=page["next_cursor"]) == [(second["id"], "2022-06-01")]


def test_only_signed_advice_to_follow_up_falls_due(desk):
    lately = f"{date.today() - timedelta(200):%Y%m%d}"
    exam(desk, "20200601", 12, who={"PatientID": "unsigned"})
    sign(desk, exam(desk, "20200601", 9.9, who={"PatientID": "small"}))
    sign(desk, exam(desk, "20200601", 15, who={"PatientID": "biopsy"}))
    sign(desk, exam(desk, "20200601", 12, who={"PatientID": "child", "PatientAge": "012Y"}))
    sign(desk, coming := exam(desk, lately, 12))

    assert due(desk) == []
    assert [case_id for case_id, _ in due(desk, within_days=200)] == [coming["id"]]


def test_a_rising_level_brings_the_scan_forward_and_a_follow_up_can_be_closed(desk):
    first = exam(desk, "20170601", 16, descriptors=TR4 | {"echogenicity": "isoechoic"})
    second = exam(desk, "20200601", 14)
    link(desk, second, first)
    sign(desk, second)
    [row] = desk.get(DUE).json()["follow_ups"]
    assert (row["due_on"], row["overdue"]) == ("2021-06-01", True)
    assert row["reasons"] == ["Nodule 1: the level rose from TR3 to TR4"]

    desk.put(f"{DUE}/{second['id']}/closing", json={"because": "operated"}).raise_for_status()
    refile(desk, second, patient_id=second["patient"]["id"], exam_date="2020-07-01").raise_for_status()
    assert due(desk) == []
    desk.delete(f"{DUE}/{second['id']}/closing").raise_for_status()
    assert due(desk) == [(second["id"], "2021-07-01")]
