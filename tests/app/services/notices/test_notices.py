"""Staff hear of what cannot wait, by a real mail server and through Apprise."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.notices.telling import tell_staff
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.backups import Schedule
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.sessions import Session
from tests.support.in_process import InProcess
from tests.support.mail import Clock, Inbox, webhook
from tests.support.offline import rlwm
from tests.support.questionnaire import asking_study
from tests.support.staff import cookie_header, new_staff
from tests.support.waiting import free_port


class Team:
    """A study's PI and experimenter, an administrator and an outsider, who all gave an address."""

    def __init__(self, lab, inbox, monkeypatch):
        self.app, self.lab, self.inbox = InProcess(lab), lab, inbox
        self.clock, self.study = Clock(monkeypatch, now()), asking_study(lab)
        [self.session] = lab.invite(self.study)
        self.staff = {role: new_staff(lab, role, self.study) for role in ("pi", "experimenter")}
        self.staff |= {"admin": self.app.staff, "outsider": new_staff(lab, "pi", lab.new_study())}
        kinds = ["help_asked", "waiting_for_release", "job_failed", "backup_failed", "no_worker"]
        for who in self.staff:
            self.post(who, "/account/notices", email=f"{who}@example.org", on=kinds)

    def post(self, who, path, **form):
        return self.app.client().post(
            path, data=form, headers=cookie_header(self.lab, self.staff[who])
        )

    def add(self, row):
        with self.lab.database.write() as db:
            db.add(row)
        return row

    def answer(self):
        words = dict.fromkeys(("questionnaire", "item", "question", "answer"), "dark")
        return self.add(SafetyAnswer(session_id=self.session.id, answered_at=now(), **words))

    def alert(self, kind):
        with self.lab.database.write() as db:
            alerts.raise_alert(db, db.get(Session, self.session.id), kind)

    def told_after(self, minutes=0):
        self.clock.moment += timedelta(minutes=minutes)
        with ThreadPoolExecutor(2) as processes:  # two web processes look at the same moment
            list(processes.map(tell_staff, [self.lab.database] * 2, [self.lab.settings] * 2))
        return sorted(mail["To"].partition("@")[0] for mail in self.inbox.take())


@pytest.fixture
def team(new_lab, monkeypatch):
    with Inbox() as inbox:
        yield Team(new_lab(**inbox.settings), inbox, monkeypatch)


def test_a_safety_answer_is_repeated_until_it_is_followed_up(new_lab, database_url, monkeypatch):
    with Inbox() as inbox:
        team = Team(new_lab(database_url, **inbox.settings), inbox, monkeypatch)
        assert team.told_after() == []
        answers = [team.answer()]
        assert team.told_after() == ["experimenter", "pi"]
        assert team.told_after(29) == []
        assert team.told_after(1) == ["experimenter", "pi"]
        answers.append(team.answer())
        assert team.told_after() == ["experimenter", "pi"]
        for answer in answers:
            team.post("pi", f"/sessions/{team.session.id}/safety/{answer.id}", text="Rang them")
        assert team.told_after(31) == []


def test_help_and_a_wait_are_told_once_and_only_if_nobody_responds(team):
    team.alert("help_asked")
    assert team.told_after(0.5) == []
    team.post("pi", f"/sessions/{team.session.id}/acknowledge", kind="help_asked")
    assert team.told_after(5) == []
    team.alert("help_asked")
    assert team.told_after(1) == ["experimenter", "pi"]
    team.post("pi", "/account/notices", email="pi@example.org")  # with no box ticked
    team.alert("waiting_for_release")
    assert team.told_after(1) == ["experimenter"]
    assert team.told_after(120) == []
    team.answer()
    assert team.told_after() == ["experimenter", "pi"]


def test_failures_go_to_those_who_can_put_them_right(team):
    team.add(Job(kind="analyze_study", study_id=team.study.id, state="failed"))
    assert team.told_after() == ["pi"]
    team.add(Schedule(id=1, tried_at=now(), error="No space left on device"))
    assert team.told_after() == ["admin"]
    team.add(Job(kind="fit_session", study_id=team.study.id))
    assert team.told_after(5) == []
    assert team.told_after(6) == ["admin"]  # as no worker has come for it


def test_administrators_stand_in_for_a_team_that_cannot_be_reached(team):
    team.post("pi", "/account/notices", email="")
    with team.lab.database.write() as db:
        db.get(Staff, team.staff["experimenter"].id).active = False
    team.answer()
    assert team.told_after() == ["admin"]


def test_a_notice_that_was_refused_is_shown_and_sent_again(team):
    team.answer()
    team.inbox.refusal = "451 Later"
    assert team.told_after() == []
    assert "Failing" in team.app.client().get("/admin/notices").text
    team.inbox.refusal = ""
    assert team.told_after(2) == ["experimenter", "pi"]
    assert "Failing" not in team.app.client().get("/admin/notices").text


def test_an_accounts_url_is_saved_only_if_it_works_and_is_never_shown(team):
    path = f"/admin/notices/{team.staff['pi'].id}"
    assert "does not know" in team.post("admin", path, url="nonsense://x").text
    assert "did not reach" in team.post("admin", path, url=f"json://127.0.0.1:{free_port()}").text
    with webhook() as (url, posted):
        assert team.post("admin", path, url=url).is_success
        team.answer()
        team.told_after()
    assert [message["title"] for message in posted] == ["A test", "A safety answer needs a person"]
    assert "secret-path" not in team.app.client().get("/admin/notices").text


def test_a_study_with_marked_answers_says_that_nobody_would_be_told(new_lab):
    warning = "obody would be told"
    with Inbox() as inbox:
        app = InProcess(new_lab(**inbox.settings))
        study, plain = asking_study(app.lab), app.lab.new_study()
        pi, pages = app.client(), f"/studies/{study.id}/people"
        assert warning in pi.get(pages).text
        assert warning in rlwm(app.lab, "invite", study.name)
        assert warning not in pi.get(f"/studies/{plain.id}/people").text
        pi.post("/account/notices", data={"email": "pi@example.org", "test": "on"})
    assert [mail["Subject"] for mail in inbox.messages] == ["RLWM Lab: A test"]
    assert warning not in pi.get(pages).text + rlwm(app.lab, "invite", study.name)
