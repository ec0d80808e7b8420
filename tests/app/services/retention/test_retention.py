"""A study deletes its names, or itself, on time, after a warning, and for good."""

from datetime import timedelta

import pytest

from rlwm_lab.domain.repeats import Repeat
from rlwm_lab.services.erasure import scrubbing
from rlwm_lab.services.notices.telling import tell_staff
from rlwm_lab.services.retention.rules import enforce
from rlwm_lab.store.schema import now
from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Study
from tests.support.in_process import InProcess
from tests.support.mail import Clock, webhook
from tests.support.offline import files_holding, rlwm


class Ageing:
    """A study with one named participant, beside another that keeps everything."""

    def __init__(self, lab, monkeypatch, **procedure):
        self.app, self.lab, self.clock = InProcess(lab), lab, Clock(monkeypatch, now())
        self.began, self.study = self.clock.moment, lab.new_study(**procedure)
        self.root = f"/studies/{self.study.id}"
        self.add("Rumpelstiltskin")
        self.app.client().post(f"/studies/{lab.new_study().id}/people", data={"name": "Stays"})

    def add(self, name):
        form = {"name": name, "email": f"{name}@example.org", "phone": "+44 20 7946 0000"}
        self.app.client().post(f"{self.root}/people", data=form).raise_for_status()

    def keep(self, **days):
        return self.app.client().post(f"{self.root}/settings/retention", data=days)

    def names_on(self, day):
        self.clock.moment = self.began + timedelta(days=day)
        enforce(self.lab.database)
        return names_in(self.lab)

    def warns(self):
        return "will be deleted for good" in self.app.client().get(f"{self.root}/people").text


def names_in(lab):
    return [identity.name for identity in lab.rows(Identity) if identity.name or identity.email]


BOTH = ["Rumpelstiltskin", "Stays"]


@pytest.fixture
def ageing(new_lab, monkeypatch):
    return Ageing(new_lab(), monkeypatch)


def test_names_go_after_a_warning_and_no_restore_brings_them_back(
    new_lab, database_url, monkeypatch, tmp_path
):
    with webhook() as (url, posted):
        ageing = Ageing(lab := new_lab(database_url, notify_urls=url), monkeypatch)
        rlwm(lab, "backup", tmp_path / "before.zip")
        ageing.keep(names=100)
        assert (ageing.names_on(85), ageing.warns()) == (BOTH, False)
        assert (ageing.names_on(86), ageing.warns()) == (BOTH, True)
        tell_staff(lab.database, lab.settings)
    assert [ageing.root in notice["message"] for notice in posted] == [True]
    assert ageing.names_on(99.9) == BOTH
    assert (ageing.names_on(100), ageing.warns()) == (["Stays"], False)
    assert len(lab.rows(Session, study_id=ageing.study.id)) == 1
    scrubbing.scrub(lab.database)
    assert not files_holding(lab, "Rumpelstiltskin")

    ageing.names_on(101)
    ageing.add("Newcomer")
    rlwm(lab, "backup", tmp_path / "after.zip")
    for file, expected in (("before.zip", ["Stays"]), ("after.zip", ["Stays", "Newcomer"])):
        rlwm(empty := new_lab(), "restore", tmp_path / file)
        assert names_in(empty) == expected
        assert empty.rows(Study, id=ageing.study.id)


def test_a_period_that_has_already_passed_still_warns_for_two_weeks(ageing, new_lab, tmp_path):
    rlwm(ageing.lab, "backup", tmp_path / "lab.zip")
    ageing.names_on(400)
    ageing.keep(everything=30)
    assert ageing.names_on(400) == ageing.names_on(413) == BOTH
    ageing.names_on(414)
    assert not ageing.lab.rows(Study, id=ageing.study.id)
    rlwm(empty := new_lab(), "restore", tmp_path / "lab.zip")
    assert names_in(empty) == ["Stays"]


def test_a_new_participant_starts_the_period_and_its_warning_again(ageing):
    ageing.keep(everything=30)
    ageing.names_on(20)
    ageing.add("Later")
    assert (len(ageing.names_on(21)), ageing.warns()) == (3, False)
    assert len(ageing.names_on(60)) == len(ageing.names_on(73)) == 3
    assert ageing.names_on(74) == ["Stays"]


def test_a_planned_visit_and_an_open_safety_answer_hold_it_up(new_lab, monkeypatch):
    ageing = Ageing(new_lab(), monkeypatch, repeats=[Repeat(earliest_days=365)])
    first = ageing.lab.rows(Session)[0]
    words = dict.fromkeys(("questionnaire", "item", "question", "answer"), "dark")
    with ageing.lab.database.write() as db:
        db.get(Session, first.id).status = "complete"
        db.add(answer := SafetyAnswer(session_id=first.id, answered_at=now(), **words))
    ageing.keep(names=30)
    assert (ageing.names_on(300), ageing.warns()) == (BOTH, False)
    assert ageing.names_on(381) == ageing.names_on(500) == BOTH
    ageing.app.client().post(f"/sessions/{first.id}/safety/{answer.id}", data={"text": "Rang"})
    assert ageing.names_on(500) == ["Stays"]


def test_a_restored_warning_deletes_nothing_that_the_pi_has_since_chosen_to_keep(ageing, tmp_path):
    ageing.keep(everything=30)
    ageing.names_on(20)
    rlwm(ageing.lab, "backup", tmp_path / "lab.zip")
    ageing.keep(everything="")
    assert ageing.names_on(40) == BOTH
    rlwm(ageing.lab, "restore", tmp_path / "lab.zip", "--yes")
    assert (ageing.names_on(41), ageing.warns()) == (BOTH, True)


def test_a_period_that_is_no_number_or_very_short_is_refused(ageing):
    assert [ageing.keep(names=days).status_code for days in ("5", "a year", "-40")] == [422] * 3
