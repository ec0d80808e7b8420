"""Who is mailed what and when, with a real mail server and a clock that the tests move."""

import re
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from icalendar import Calendar

from rlwm_lab.domain.repeats import Repeat
from rlwm_lab.services.mail import outbox, smtp, wording
from rlwm_lab.services.sessions import decisions, lifecycle
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.mail import Letter
from rlwm_lab.tables.sessions import Session
from tests.support.in_process import InProcess
from tests.support.mail import Clock, Inbox
from tests.support.offline import rlwm

BRAZIL = "America/Sao_Paulo"
ALL_KINDS = ["invitation", "reminder", "visit_open"]


class Mailing:
    """A study with every kind of mail turned on, at noon on 1 March 2030 in Brazil."""

    def __init__(self, lab, inbox, monkeypatch):
        self.clock = Clock(monkeypatch, datetime(2030, 3, 1, 15, tzinfo=UTC))
        self.app, self.lab, self.inbox = InProcess(lab), lab, inbox
        self.study = lab.new_study(repeats=[Repeat(earliest_days=7, latest_days=9)])
        self.root = f"/studies/{self.study.id}"
        self.turn_on(ALL_KINDS)

    def post(self, path, **form):
        answer = self.app.client().post(path, data=form)
        assert answer.is_success, answer.text

    def turn_on(self, kinds, **form):
        self.post(f"{self.root}/settings/mail", on=kinds, time_zone=BRAZIL, **form)

    def add(self, name, **form):
        self.post(f"{self.root}/people", name=name, **{"email": f"{name}@example.org"} | form)
        return self.lab.rows(Session, visit=1)[-1]

    def book(self, session, when):
        self.post(f"/sessions/{session.id}/appointment", appointment=when, time_zone=BRAZIL)

    def end(self, session, status):
        with self.lab.database.write() as db:
            stored = db.get(Session, session.id)
            stored.status, stored.ended_at = status, self.clock.moment

    def at(self, time=None):
        """The mail that goes when the server looks at that time in Brazil."""
        if time:
            self.clock.set(f"2030-{time}", BRAZIL)
        outbox.queue_due(self.lab.database)
        self.app.work()
        return self.inbox.take()

    def book_says(self):
        entries = self.lab.rows(Entry, study_id=self.study.id)
        return [(entry.kind, entry.detail) for entry in entries if entry.kind.startswith("mail")]


@pytest.fixture
def mailing(new_lab, monkeypatch, request):
    url = (
        request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    )
    with Inbox() as inbox:
        yield Mailing(new_lab(url, **inbox.settings), inbox, monkeypatch)


def event_of(mail):
    [attachment] = mail.iter_attachments()
    return Calendar.from_ical(attachment.get_content()).events[0]


def test_from_the_invitation_to_the_next_visit_each_goes_once_by_day(mailing, database_url):
    mailing.clock.set("2030-03-01 23:00", BRAZIL)
    session = mailing.add("ana", language="pt_BR", appointment="2030-03-05 07:00", time_zone=BRAZIL)
    assert mailing.at() == mailing.at("03-02 07:59") == []
    [invitation] = mailing.at("03-02 08:00")
    assert invitation.recipients == ["ana@example.org"]
    assert "terça-feira, 5 de março de 2030, 07:00" in invitation.text
    assert mailing.lab.link(session) in invitation.text
    assert event_of(invitation).start == datetime(2030, 3, 5, 10, tzinfo=UTC)

    # A day before the appointment is at night, so the reminder goes the evening before that.
    assert mailing.at("03-03 18:59") == []
    [reminder] = mailing.at("03-03 19:00")
    assert reminder["Subject"] == "Lembrete do seu horário"
    assert mailing.at("03-04 12:00") == []

    mailing.clock.set("2030-03-05 07:30", BRAZIL)
    mailing.end(session, "complete")
    assert mailing.at("03-12 07:00") == mailing.at("03-12 07:45") == []
    [opened] = mailing.at("03-12 08:00")
    assert mailing.lab.link(mailing.lab.rows(Session, visit=2)[0]) in opened.text
    assert "14 de março de 2030, 07:30" in opened.text
    assert mailing.at("03-13 12:00") == []
    assert [kind for kind, _ in mailing.book_says()] == ["mail_sent"] * 3


def test_a_moved_appointment_is_told_and_a_cancelled_one_is_not_recalled(mailing):
    session = mailing.add("ana", appointment="2030-03-02 10:00", time_zone=BRAZIL)
    [first] = mailing.at()  # and no reminder on its heels
    mails = [first]
    for when in ("2030-03-09 10:00", "2030-03-02 10:00"):
        mailing.book(session, when)
        mails += mailing.at()
    assert [event_of(mail).start.day for mail in mails] == [2, 9, 2]
    assert len({event_of(mail).uid for mail in mails}) == 1
    assert len({mail["Message-ID"] for mail in mails}) == 3
    mailing.book(session, "2030-03-20 10:00")
    mailing.at()
    mailing.post(f"/sessions/{session.id}/appointment/cancel")
    assert mailing.at("03-19 12:00") == []


def test_those_already_in_the_study_are_invited_only_if_the_pi_says_so(mailing):
    mailing.turn_on([])
    mailing.add("ana")
    assert mailing.at() == []
    mailing.turn_on(["invitation"])
    assert mailing.at() == []
    mailing.turn_on([])
    mailing.add("bia")
    mailing.turn_on(["invitation"], invites_all="on", reply_to="pi@example.org")
    assert [(mail["To"], mail["Reply-To"]) for mail in mailing.at()] == [
        ("bia@example.org", "pi@example.org")
    ]


def test_a_queued_letter_does_not_go_after_a_withdrawal_an_erasure_or_an_opt_out(mailing):
    withdrawn, erased, opted_out, _ = (mailing.add(name) for name in ("a", "b", "c", "stays"))
    outbox.queue_due(mailing.lab.database)
    assert len(mailing.lab.rows(Letter, state="waiting")) == 4
    with mailing.lab.database.write() as db:
        session = db.get(Session, withdrawn.id)
        lifecycle.end(session, "withdrawn", mailing.clock.moment)
        decisions.erase(db, db.get(Session, erased.id).person, by=None)
    mailing.post(f"/sessions/{opted_out.id}/mail/stop")
    assert [mail["To"] for mail in mailing.at()] == ["stays@example.org"]
    assert mailing.at("03-09 12:00") == []  # when the second visit of the first would be open


def test_the_link_in_a_mail_stops_mail_only_when_confirmed_and_no_restore_undoes_it(
    mailing, new_lab, tmp_path
):
    session = mailing.add("ana", language="es", appointment="2030-03-09 10:00", time_zone=BRAZIL)
    [mail] = mailing.at()
    link = mail["List-Unsubscribe"].strip("<>")
    assert link in mail.text
    assert session.token not in link
    rlwm(mailing.lab, "backup", tmp_path / "lab.zip")
    path, browser = httpx.URL(link).path, mailing.app.client()
    del browser.headers["Cookie"]
    assert "¿Quiere dejar" in browser.get(path).text
    assert browser.post(re.sub(r"\w{24}", "0" * 24, path)).status_code == 404
    assert ("mail_opted_out", "") not in mailing.book_says()
    assert "no le enviará" in browser.post(path, data={"List-Unsubscribe": "One-Click"}).text

    mailing.lab = new_lab(**mailing.inbox.settings)
    rlwm(mailing.lab, "restore", tmp_path / "lab.zip")
    mailing.app = InProcess(mailing.lab)
    assert mailing.at("03-08 12:00") == []
    mailing.post(f"/sessions/{session.id}/mail/resume")
    assert len(mailing.at()) == 1


def test_a_restore_sends_nothing_again_but_what_falls_due_later(mailing, database_url, tmp_path):
    mailing.add("ana", appointment="2030-03-03 10:00", time_zone=BRAZIL)
    mailing.add("bia", appointment="2030-03-09 10:00", time_zone=BRAZIL)
    outbox.queue_due(mailing.lab.database)
    rlwm(mailing.lab, "backup", tmp_path / "lab.zip")
    assert len(mailing.at() + mailing.at("03-02 12:00")) == 3
    rlwm(mailing.lab, "restore", tmp_path / "lab.zip", "--yes")
    assert mailing.at() == []
    assert [kind for kind, _ in mailing.book_says()] == ["mail_skipped"] * 3
    assert [mail["To"] for mail in mailing.at("03-08 12:00")] == ["bia@example.org"]


def test_a_refusal_is_tried_again_or_shown_and_never_quotes_the_address(mailing):
    session = mailing.add("ana")
    mailing.inbox.refusal = "451 Later"
    assert mailing.at() == []
    mailing.inbox.refusal = "550 Unknown"
    assert mailing.at("03-01 12:01") == []
    assert len(mailing.book_says()) == 1
    assert mailing.at("03-01 12:04") == []
    assert mailing.book_says()[1] == (
        "mail_failed",
        "Invitation: the mail server refused the address (code 550)",
    )
    mailing.inbox.refusal = ""
    assert mailing.at("03-02 12:00") == []
    assert "Failed" in mailing.app.client().get(f"{mailing.root}/people/{session.person_id}").text
    mailing.post(f"/sessions/{session.id}/mail/retry")
    assert len(mailing.at()) == 1
    assert "ana@" not in str(mailing.book_says())


def test_a_server_that_stays_away_is_given_up_on_and_never_tried_at_night(mailing):
    mailing.add("ana")
    mailing.inbox.refusal, hours = "421 Busy", []
    while not mailing.lab.rows(Letter, state="failed"):
        before = [letter.attempts for letter in mailing.lab.rows(Letter)]
        mailing.at()
        [letter] = mailing.lab.rows(Letter)
        if [letter.attempts] != before:
            hours.append((mailing.clock.moment - timedelta(hours=3)).hour)
        mailing.clock.moment = letter.at
    assert hours == [12, 12, 12, 12, 13, 15, 19, 8]


def test_a_crash_after_the_handover_repeats_the_same_message(mailing, monkeypatch):
    def send_and_die(*arguments):
        send(*arguments)
        raise SystemExit

    send = smtp.send
    mailing.add("ana")
    with monkeypatch.context() as patch:
        patch.setattr(smtp, "send", send_and_die)
        with pytest.raises(SystemExit):
            mailing.at()
    with mailing.lab.database.write() as db:  # as the job queue recovers it
        db.get(Job, mailing.lab.rows(Job)[0].id).state = "waiting"
    first, second = mailing.at() + mailing.at("03-01 12:05")
    assert first["Message-ID"] == second["Message-ID"]
    assert mailing.book_says() == [("mail_sent", "Invitation")]


def test_mail_cannot_be_turned_on_where_none_can_be_sent(new_lab):
    app = InProcess(new_lab())
    path = f"/studies/{app.lab.new_study().id}/settings/mail"
    assert "Su próxima visita" in app.client().get(path).text
    refusal = app.client().post(path, data={"on": "reminder", "time_zone": "UTC"})
    assert "cannot send mail yet" in refusal.text


def test_every_language_has_every_text_with_the_same_placeholders():
    def shape(language):
        return {key: re.findall(r"{\w+}", text) for key, text in wording.texts(language).items()}

    assert shape("en") == shape("es") == shape("pt_BR")
