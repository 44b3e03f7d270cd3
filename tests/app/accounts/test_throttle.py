from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import update

from isthmus.app.accounts import throttle
from isthmus.app.accounts.tables import Attempt
from isthmus.app.database import Database, now
from isthmus.app.problems import Problem
from tests.support.databases import on_both_databases
from tests.support.people import add_user, new_browser, sign_in, signed_in


def test_five_wrong_passwords_mean_a_wait_that_ends(app, site):
    add_user(site, "one")
    browser = new_browser(app)

    assert [sign_in(browser, "one", "wrong").status_code for _ in range(6)] == [422] * 5 + [429]
    assert sign_in(browser, "ONE").headers["Retry-After"] == "900"
    assert sign_in(new_browser(app, "192.0.2.2"), "one").status_code == 303

    with site.database.write() as session:
        session.execute(update(Attempt).values(made_at=now() - throttle.WINDOW))
    assert sign_in(browser, "one").status_code == 303


def test_a_stranger_cannot_lock_users_out_of_their_own_browser(app, monkeypatch):
    monkeypatch.setattr(throttle, "TRIES_PER_NAME", 2)
    own = signed_in(app)
    own.post("/account/sign-out")

    statuses = [sign_in(new_browser(app, f"192.0.2.{n}"), "physician", "wrong").status_code for n in range(3)]

    assert statuses == [422, 422, 429]
    assert sign_in(own, "physician").status_code == 303


def test_one_address_cannot_try_name_after_name(app, monkeypatch):
    monkeypatch.setattr(throttle, "TRIES_PER_ADDRESS", 2)

    assert [sign_in(new_browser(app), f"name {n}").status_code for n in range(3)] == [422, 422, 429]


def test_an_unknown_name_gets_the_same_answer_as_a_wrong_password(app, site):
    add_user(site, "known")

    known, unknown = (sign_in(new_browser(app), name, "wrong").text for name in ("known", "other"))

    assert known.replace("known", "other") == unknown


@on_both_databases
def test_guesses_sent_together_through_separate_connections_share_one_limit(site):
    def guess(_):
        with closing(Database(site.settings)) as database, pytest.raises(Problem) as refusal:
            throttle.check_password(database, name="one", password="wrong", address="here", browser="")
        return refusal.value.status

    with ThreadPoolExecutor(12) as pool:
        statuses = Counter(pool.map(guess, range(12)))

    assert statuses[429] >= 12 - throttle.TRIES_AT_ONE_PLACE
