"""The bonus: how much it is, and who is in the file for Prolific."""

from decimal import Decimal

import pytest
from sqlalchemy import update

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.task.bonus import Bonus
from rlwm_lab.tables.accounts import AuditEntry
from rlwm_lab.tables.recruitment import BonusFile
from rlwm_lab.tables.sessions import Trial
from rlwm_lab.tables.studies import Person, Study
from tests.support.participant import TINY
from tests.support.recruiting import FILLED_IN, PID, Recruiting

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


@pytest.mark.slow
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
    file = make_file(recruiting, paid_in="GBP", **wave)
    assert file.text == f"{ids[0]},{owed(usual)}\n{ids[1]},{owed(slow)}\n"
    [entry] = lab.rows(AuditEntry, study=recruiting.study.name, action="export")
    assert "GBP.csv" in entry.detail
    assert make_file(recruiting, paid_in="GBP", **wave).status_code == 404, "paid twice"


def test_no_amount_is_written_in_another_currency_than_will_be_paid(sqlite_lab):
    lab, recruiting = sqlite_lab, Recruiting(sqlite_lab)
    bonus = {"basis": "accuracy", "rate": 1e-5, "start": 12.5, "cap": 20, "currency": "BRL"}
    with lab.database.write() as db:
        db.get(Study, recruiting.study.id).design = TINY.changed(bonus=bonus)
    recruiting.join(PID)
    lab.play(recruiting.sessions)
    wave = {"wave": FILLED_IN["{{%STUDY_ID%}}"], "currency": "BRL"}
    for unsure in ({}, {"paid_in": "BRL"}, {"paid_in": "GBP"}):
        assert make_file(recruiting, **wave, **unsure).status_code == 422
    assert make_file(recruiting, **wave, paid_in="GBP", rate=0.14).text == f"{PID},1.75\n"

    [mistaken] = lab.rows(BonusFile, study_id=recruiting.study.id)
    recruiting.pi.post(f"{recruiting.page}/bonuses/{mistaken.id}/remove").raise_for_status()
    assert make_file(recruiting, **wave, paid_in="USD", rate=0.2).text == f"{PID},2.50\n"


def make_file(recruiting, **form):
    """The download of the new file, or else the refusal."""
    if (answer := recruiting.pi.post(f"{recruiting.page}/bonuses", data=form)).is_error:
        return answer
    file = recruiting.lab.rows(BonusFile, study_id=recruiting.study.id)[-1]
    return recruiting.pi.post(f"{recruiting.page}/bonuses/{file.id}")
