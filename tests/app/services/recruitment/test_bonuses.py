"""The bonus: how much it is, and who is in the file for Prolific."""

from decimal import Decimal

import pytest
from sqlalchemy import update

from rlwm.bonus import Bonus
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.tables.accounts import AuditEntry
from rlwm_lab.tables.sessions import Trial
from rlwm_lab.tables.studies import Person, Study
from tests.support.participant import TINY
from tests.support.recruiting import FILLED_IN, Recruiting

BONUS = {"basis": "points", "rate": 0.005, "currency": "gbp", "cap": 2, "start": 0.5}


@pytest.mark.parametrize(
    ("basis", "points", "amount"),
    [
        ("points", 1, "0.51"),
        ("points", 999, "2.00"),
        ("points", -999, "0.00"),
        ("accuracy", 0, "0.88"),
    ],
)
def test_a_bonus_is_rounded_and_lies_between_nothing_and_its_cap(basis, points, amount):
    bonus = Bonus(**BONUS | {"basis": basis})
    assert str(bonus.amount(points=points, n_correct=75, n_trials=100)) == amount


@pytest.mark.parametrize(
    ("changes", "points", "message"),
    [
        ({}, None, "needs feedback that gives points"),
        ({"start": 0}, (0, -1), "needs a starting amount"),
        ({"start": 3}, (1, 0), "above its cap"),
        ({"currency": "£"}, (1, 0), "three letters"),
        ({"rate": 0}, (1, 0), "rate is 0"),
        ({"cap": float("nan")}, (1, 0), "cap is nan"),
    ],
)
def test_a_bonus_that_cannot_be_paid_is_refused(changes, points, message):
    with pytest.raises(InputError, match=message):
        Design().changed(bonus=BONUS | changes, feedback_rule={"points": points})


def test_the_file_has_those_who_finished_and_may_be_kept_and_a_miss_avoids_no_loss(sqlite_lab):
    lab, recruiting = sqlite_lab, Recruiting(sqlite_lab, places=9)

    def set_design(rate):
        bonus = BONUS | {"rate": rate, "start": 2}
        design = TINY.changed(bonus=bonus, feedback_rule={"points": (0, -1)}, deadline_ms=520)
        with lab.database.write() as db:
            db.execute(update(Study).filter_by(id=recruiting.study.id).values(design=design))

    set_design(0.1)
    ids = [*(digit * 24 for digit in "abcd"), "not-of-prolific"]
    for who in ids:
        recruiting.join(who)
    usual, slow, erased, _unfinished, stranger = recruiting.sessions
    lab.play([usual, erased, stranger])
    lab.play([slow], "slow")
    set_design(0.2)
    with lab.database.write() as db:
        db.execute(update(Person).filter_by(id=erased.person_id).values(asked_erasure=True))

    def owed(session):
        trials = lab.rows(Trial, session_id=session.id, phase="learning")
        return Decimal("2.00") - Decimal("0.10") * sum(not trial.correct for trial in trials)

    assert any(trial.action is None for trial in lab.rows(Trial, session_id=slow.id))
    assert f"{owed(usual) + owed(slow)} GBP" in recruiting.pi.get(recruiting.page).text
    wave = {"wave": FILLED_IN["{{%STUDY_ID%}}"], "currency": "GBP"}
    file = recruiting.pi.post(f"{recruiting.page}/bonuses", data=wave)
    assert file.text == f"{ids[0]},{owed(usual)}\n{ids[1]},{owed(slow)}\n"
    [entry] = lab.rows(AuditEntry, study=recruiting.study.name, action="export")
    assert "bonuses.csv" in entry.detail
    assert recruiting.pi.post(f"{recruiting.page}/bonuses", data={}).status_code == 404
