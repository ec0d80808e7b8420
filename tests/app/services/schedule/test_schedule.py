import html
import re
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from icalendar import Calendar

from rlwm.reading import read_table
from rlwm_lab.services.results.runs import Runs
from rlwm_lab.services.schedule import counts
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.results import Decision
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity
from tests.support.staff import staff_client, stranger
from tests.support.supervision import let_pass
from tests.support.waiting import eventually
from tests.support.wire import Wire

SPRING = {"appointment": "2093-03-15 22:30", "time_zone": "America/Sao_Paulo"}
FUTURE = {"appointment": "2099-07-01T09:00", "time_zone": "Europe/Lisbon"}


class Desk:
    """An experimenter with a study of their own."""

    def __init__(self, lab, role="experimenter"):
        self.lab, self.study = lab, lab.new_study()
        self.client, self.root = staff_client(lab, role, self.study), f"/studies/{self.study.id}"

    def add(self, **fields):
        self.client.post(f"{self.root}/people", data=fields).raise_for_status()
        return self.sessions[-1]

    def upload(self, text):
        return self.client.post(
            f"{self.root}/people/import",
            files={"file": ("a.csv", text.encode())},
            data={"store": "true"},
        )

    def page_of(self, session):
        return f"{self.root}/people/{session.person_id}"

    @property
    def sessions(self):
        return self.lab.rows(Session, study_id=self.study.id)


@pytest.fixture
def desk(lab):
    return Desk(lab)


@pytest.mark.slow
def test_importing_a_list_again_adds_only_the_new_and_a_wrong_row_adds_nobody(desk):
    rows = "name,email,code\nTwin A,home@example.org,\nTwin B,home@example.org,P002\n"
    desk.upload(rows).raise_for_status()
    assert "row 5" in desk.upload(rows + "C,c@example.org,\nD,wrong,").json()["message"]
    assert "already somebody else's" in desk.upload("name,code\nE,p002").json()["message"]
    desk.upload(rows + "C,c@example.org,").raise_for_status()
    assert [session.participant for session in desk.sessions] == ["P001", "P002", "P003"]


def test_search_ignores_accents_and_the_list_has_pages(desk):
    desk.lab.invite(desk.study, 100)
    desk.add(name="Álvaro Teste")
    people = f"{desk.root}/people"
    assert "Álvaro" not in desk.client.get(people).text
    assert "Álvaro" in desk.client.get(people, params={"start": 100}).text
    found = desk.client.get(people, params={"search": "teste alv"}).text
    assert re.findall(r">(P\d+)<", found) == ["P101"]


def test_the_invitation_is_in_their_language_and_on_their_clock(sqlite_lab):
    desk = Desk(sqlite_lab)
    contact = {"name": "A & <b>", "phone": "+55 (51) 91234-5678", "email": "a+b@example.org"}
    session = desk.add(**contact, **SPRING, language="pt_BR")
    page = desk.client.get(desk.page_of(session)).text
    assert "<b>" not in page
    links = map(html.unescape, re.findall(r'href="((?:https://|mailto:).*?)"', page))
    whatsapp, telegram, email = map(urlsplit, links)
    [text] = parse_qs(whatsapp.query)["text"]
    assert text.startswith("Olá A & <b>,")
    assert "domingo, 15 de março de 2093, 22:30 (São Paulo)" in text
    assert text.endswith(sqlite_lab.link(session))
    assert (whatsapp.path, email.path) == ("/5551912345678", "a%2Bb@example.org")
    assert parse_qs(telegram.query)["url"] == [sqlite_lab.link(session)]
    assert parse_qs(email.query)["body"] == [text.replace("\n", "\r\n")]


def test_a_day_is_the_readers_own_and_holds_only_their_studies(desk):
    desk.add(name="Mine", **SPRING, experimenter=desk.client.staff.username)
    desk.add(name="Unassigned", **SPRING)
    Desk(desk.lab).add(name="Foreign", **SPRING)

    def due(day, zone, **more):
        page = desk.client.get("/today", params={"day": day, "zone": zone} | more).text
        return re.findall(r"P\d+</a> (\w+)", page)

    assert due("2093-03-15", "America/Sao_Paulo") == ["Mine", "Unassigned"]
    assert due("2093-03-15", "Asia/Tokyo") == []
    assert due("2093-03-16", "Asia/Tokyo", mine=True) == ["Mine"]


def test_a_no_show_is_rescheduled_and_the_calendar_event_moves(desk):
    session = desk.add(name="Secret Name", **SPRING, experimenter=desk.client.staff.username)
    at, client = f"/sessions/{session.id}", desk.client

    def event(path):
        [found] = Calendar.from_ical(client.get(path).content).walk("VEVENT")
        return found

    before = event(f"{at}/appointment.ics")
    assert before.start == datetime(2093, 3, 16, 1, 30, tzinfo=UTC)
    let_pass(desk.lab, session)
    client.post(f"{at}/no-show").raise_for_status()
    assert desk.lab.rows(Appointment, session_id=session.id)[0].no_show
    booking = FUTURE | {"experimenter": client.staff.username}
    client.post(f"{at}/appointment", data=booking).raise_for_status()
    after = event(f"{at}/appointment.ics")
    assert (after["uid"], after.start) == (before["uid"], datetime(2099, 7, 1, 8, tzinfo=UTC))
    for path in (f"{desk.root}/calendar.ics", "/today/calendar.ics"):
        words = " ".join(map(str, event(path).values()))
        assert "P001" in words
        assert "Secret" not in words
        assert session.token not in words
    assert "not come yet" in client.post(f"{at}/no-show").text
    client.post(f"{at}/appointment/cancel").raise_for_status()
    for path in (f"{at}/appointment.ics", f"{desk.root}/calendar.ics", "/today/calendar.ics"):
        assert (event(path)["status"], event(path).start) == ("CANCELLED", after.start)
    assert event(f"{at}/appointment.ics")["sequence"] > after["sequence"]
    assert [entry.kind for entry in desk.lab.rows(Entry, session_id=session.id)] == [
        "appointment_set",
        "no_show",
        "appointment_moved",
        "appointment_cancelled",
    ]


def test_a_repeat_visit_has_its_own_label_link_and_pictures(desk):
    first = desk.add(name="A", language="es")
    seen = set(Wire(desk.lab.link(first)).plan.pictures)
    assert "has begun" in desk.client.post(f"/sessions/{first.id}/appointment", data=FUTURE).text
    for visit in (2, 3, 4):
        desk.client.post(f"{desk.page_of(first)}/visits").raise_for_status()
        session = desk.sessions[-1]
        assert (session.participant, session.person_id) == (f"P001-v{visit}", first.person_id)
        script = Wire(desk.lab.link(session)).begun.script
        assert script.procedure.language == "es"
        assert not seen & set(script.plan.pictures)
        seen |= set(script.plan.pictures)


@pytest.mark.slow
def test_details_can_be_corrected_and_a_stray_link_replaced(sqlite_lab):
    desk = Desk(sqlite_lab)
    old = desk.add(name="Typo")
    desk.client.post(desk.page_of(old), data={"name": "=1+1", "language": "es"}).raise_for_status()
    desk.client.post(f"/sessions/{old.id}/new-link").raise_for_status()
    assert stranger(sqlite_lab).post(f"/p/{old.token}/begin").status_code == 404
    content = desk.client.get(f"{desk.root}/invitations.csv").content
    assert b",=1+1" not in content
    assert content.startswith(b"\xef\xbb\xbf")
    [row] = read_table("a.csv", content=content).to_dict("records")
    assert row["name"] == "=1+1"
    assert Wire(row["link"]).begun.script.procedure.language == "es"


def test_a_person_cannot_be_reached_through_another_study(sqlite_lab):
    theirs, ours = Desk(sqlite_lab).add(name="Theirs"), Desk(sqlite_lab, "pi")
    assert ours.client.get(ours.page_of(theirs)).status_code == 404
    for action in ("", "/visits", "/erase"):
        assert ours.client.post(ours.page_of(theirs) + action).status_code == 404
    assert sqlite_lab.rows(Identity, person_id=theirs.person_id)[0].name == "Theirs"


@pytest.mark.slow
def test_the_counts_account_for_everyone_invited(lab):
    desk = Desk(lab, "pi")
    let_pass(lab, absent := desk.add(name="Absent", **SPRING))
    desk.client.post(f"/sessions/{absent.id}/no-show")
    desk.add(name="Booked", **FUTURE)
    _, erased, declines, consents, analysed, excluded = lab.invite(desk.study, 6)
    desk.client.post(f"{desk.page_of(erased)}/erase").raise_for_status()
    for session, agreed in ((declines, False), (consents, True)):
        wire = Wire(lab.link(session))
        wire.send([wire.record("consent", version=1, agreed=agreed)])
    lab.play([analysed, excluded])
    with lab.database.write() as db:
        db.add(Decision(session_id=excluded.id, excluded=True))
    eventually(lambda: desk.client.get(f"{desk.root}/downloads/parameters.csv").is_success, 200)
    with lab.database.read() as db:
        stages = counts.stages(db, desk.study, Runs.of(db, desk.study).verdicts())
    assert [(stage.n, stage.left) for stage in stages] == [
        (8, {"did not show up": 1, "booked": 1, "without an appointment": 1, "erased": 1}),
        (4, {"declined": 1}),
        (3, {"under way": 1}),
        (2, {"excluded": 1}),
        (1, {"complete": 1}),
    ]
    assert "1 excluded" in desk.client.get(desk.root).text
    assert '<td class="number">8</td>' in desk.client.get("/").text


def test_a_booking_long_ago_is_refused(sqlite_lab):
    desk, old = Desk(sqlite_lab), SPRING | {"appointment": "2025-03-15 10:00"}
    assert (
        "is in the past" in desk.client.post(f"{desk.root}/people", data={"name": "A"} | old).text
    )
    assert "of B, 15 Mar 2025" in desk.upload("name,date,tz\nB,2025-03-15 9:00,UTC").text
    assert not desk.sessions


def test_a_repeat_visit_has_its_own_zone_and_can_be_taken_back(desk):
    first = desk.add(name="A", **SPRING)
    desk.client.post(f"{desk.page_of(first)}/visits").raise_for_status()
    second = desk.sessions[-1]
    desk.client.post(f"/sessions/{second.id}/appointment", data=FUTURE).raise_for_status()
    page = desk.client.get(desk.page_of(first)).text
    assert re.findall(r'value="(20\d\d-.*?)"', page) == ["2093-03-15T22:30", "2099-07-01T09:00"]
    assert "Only the last repeat" in desk.client.post(f"/sessions/{first.id}/remove").text
    desk.client.post(f"/sessions/{second.id}/remove").raise_for_status()
    assert [session.id for session in desk.sessions] == [first.id]
    assert stranger(desk.lab).get(f"/p/{second.token}").status_code == 404


def test_an_appointment_given_to_a_colleague_is_cancelled_in_the_first_ones_calendar(sqlite_lab):
    desk = Desk(sqlite_lab)
    session = desk.add(name="A", **FUTURE, experimenter=desk.client.staff.username)
    desk.client.post(f"/sessions/{session.id}/appointment", data=FUTURE).raise_for_status()
    assert "STATUS:CANCELLED" in desk.client.get("/today/calendar.ics").text
    assert "STATUS:CANCELLED" not in desk.client.get(f"{desk.root}/calendar.ics").text


@pytest.mark.parametrize(
    ("phone", "zone", "recipients"),
    [
        ("(51) 99123-4567", "Brasília", ["5551991234567"]),
        ("07400 123456", "London", ["447400123456"]),
        ("0049 151 23456789", "Brasília", ["4915123456789"]),
        ("99123-4567", "Brasília", []),
        ("(51) 99123-4567", "", []),
    ],
)
def test_a_whatsapp_link_has_its_recipient_or_is_not_offered(sqlite_lab, phone, zone, recipients):
    desk = Desk(sqlite_lab)
    page = desk.client.get(desk.page_of(desk.add(phone=phone, time_zone=zone))).text
    assert re.findall(r"wa\.me/(\d*)", page) == recipients
