"""Every route and socket, tried as every kind of user against the list in routes.toml."""

import re
import secrets
import tomllib
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import select
from starlette.routing import Mount
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from rlwm_lab.server.app import create_app
from rlwm_lab.services.erasure.rules import delete_study
from rlwm_lab.store.schema import Table, now
from rlwm_lab.tables.accounts import OneTimeLink
from rlwm_lab.tables.downloads import ApiToken
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.recruitment import BonusFile
from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.studies import Identity, Study
from rlwm_lab.tables.uploads import TrialUpload
from tests.support.staff import new_staff, staff_client, stranger
from tests.support.wire import Wire

LISTED = tomllib.loads(Path(__file__).with_name("routes.toml").read_text(encoding="utf-8"))
NEEDS = {route: need for need, routes in LISTED.items() for route in routes}
MEETS = {
    "stranger": {"anyone"},
    "another participant": {"anyone"},
    "another study's script": {"anyone", "api_token"},
    "another study's PI": {"anyone", "staff", "study_creator"},
    "experimenter": {"anyone", "staff", "experimenter"},
    "pi": {"anyone", "staff", "study_creator", "experimenter", "pi"},
    "admin": {"anyone", "staff", "study_creator", "experimenter", "pi", "admin"},
}
OUTSIDERS = list(MEETS)[:4]
# What these end, the others need.
LAST = ("/erase", "/delete", "/logout")
IN_ORDER = sorted(NEEDS, key=lambda route: [route.endswith(end) for end in reversed(LAST)])


class World:
    """A study with one of everything that a route can name, and a study beside it."""

    def __init__(self, lab):
        self.lab = lab
        self.study, self.other_study = lab.new_study(supervised=True), lab.new_study()
        [self.session], [self.other_session] = map(lab.invite, (self.study, self.other_study))
        wire = Wire(lab.link(self.session))
        wire.send(wire.welcome())
        name, pi = f"Name {secrets.token_hex(4)}", new_staff(lab, "pi", self.study)
        ours = {"study_id": self.study.id, "staff_id": pi.id, "digest": secrets.token_hex()}
        tomorrow = now() + timedelta(days=1)
        named = {
            "job_id": Job(kind="fit_session", study_id=self.study.id, state="failed"),
            "upload_id": TrialUpload(study_id=self.study.id, author=""),
            "token_id": ApiToken(label="", **ours),
            "answer_id": SafetyAnswer(
                session_id=self.session.id,
                answered_at=now(),
                followed_up_at=now(),
                **dict.fromkeys(("questionnaire", "item", "question", "answer"), name),
            ),
            "file_id": BonusFile(
                study_id=self.study.id,
                rate=1,
                session_ids=[self.session.id],
                **dict.fromkeys(("wave", "currency", "paid_in", "author"), "GBP"),
            ),
            "link_id": OneTimeLink(purpose="invitation", kind="pi", expires_at=tomorrow, **ours),
        }
        with lab.database.write() as db:
            db.get(Identity, self.session.person_id).name = name
            db.add_all([*named.values(), Appointment(session_id=self.session.id, starts_at=now())])
        self.secrets = [name, self.study.name, self.session.token]
        self.path_values = {key: row.id for key, row in named.items()} | {
            "study_id": self.study.id,
            "session_id": self.session.id,
            "person_id": self.session.person_id,
            "staff_id": pi.id,
            "token": self.other_session.token,
            "name": "sessions",
            "digest": "none",
            "file": "page.js",
            "number": 1,
            "format": "csv",
        }

    def client(self, user):
        if user in ("experimenter", "pi", "admin"):
            return staff_client(self.lab, user, self.study)
        client, neighbour = stranger(self.lab), staff_client(self.lab, "pi", self.other_study)
        if user == "another participant":
            token = self.other_session.token
            client.headers.update({"Cookie": f"rlwm_login={token}"})
            client.headers.update({"Authorization": f"Bearer {token}"})
        elif user == "another study's script":
            path = f"/studies/{self.other_study.id}/downloads/tokens"
            token = neighbour.post(path, data={"label": "R"}).json()["token"]
            client.headers["Authorization"] = f"Bearer {token}"
        return neighbour if user == "another study's PI" else client

    def ask(self, client, route, headers=None, **path_values):
        """The status and the text of the answer. A socket that opens counts as 200."""
        method, path = route.split()
        path = path.format_map(self.path_values | path_values)
        if method != "SOCKET":
            # The fields by which routes name a session outside their path.
            form = {"session": self.session.id, "step": 1, "decision": "exclude", "reason": "-"}
            data = form if method == "POST" else None
            response = client.request(method, path, data=data, headers=headers)
            return response.status_code, response.text
        sent = {key: client.headers.get(key, "") for key in ("Cookie", "Authorization")}
        url = f"ws://127.0.0.1:{self.lab.port}{path}"
        try:
            with connect(url, additional_headers=sent | (headers or {})) as socket:
                if path.startswith("/p/"):
                    socket.send("{}")
                with suppress(ConnectionClosed):
                    return 200, socket.recv(60)
                return 500, "closed without a word"
        except InvalidStatus as refusal:
            return refusal.response.status_code, refusal.response.body.decode()

    def rows(self):
        """What belongs to our study or its participant, but for what time alone changes."""
        ours = {key: self.path_values[key] for key in ("study_id", "session_id", "person_id")}
        queries = [select(Study.__table__).filter_by(id=self.study.id)]
        for table in Table.metadata.sorted_tables:
            if table.name not in ("alerts", "presence", "lab_book"):
                queries += [select(table).filter_by(**{x: ours[x]}) for x in ours if x in table.c]
        by_staff = select(Entry.id).where(Entry.author.is_not(None))
        queries.append(by_staff.filter_by(study_id=self.study.id))
        with self.lab.database.read() as db:
            return [db.execute(query).all() for query in queries]


def is_refusal(status, text):
    return status in (401, 403) or (status == 404 and "not on its study's team" in text)


def test_every_route_is_listed_once(new_lab):
    lab = new_lab()
    found = []
    for route in iter_route_contexts(create_app(lab.settings, lab.database).routes):
        methods = route.methods or ["GET" if isinstance(route.route, Mount) else "SOCKET"]
        found += [f"{method} {route.path or route.starlette_route.path}" for method in methods]
    assert sorted(found) == sorted(route for routes in LISTED.values() for route in routes)


@pytest.mark.slow
def test_everyone_is_let_in_where_listed_and_nowhere_else(lab):
    wrong = []
    for user, meets in MEETS.items():
        world = World(lab)
        client, before = world.client(user), world.rows()
        for route in (role for role in IN_ORDER if NEEDS[role] not in meets):
            if not is_refusal(*(answer := world.ask(client, route))):
                wrong.append((user, route, "is let in", answer[0]))
        assert world.rows() == before, user

        for route in (role for role in IN_ORDER if NEEDS[role] in meets):
            status, text = world.ask(client, route)
            if is_refusal(status, text) or status >= 500:
                wrong.append((user, route, status, text[:200]))
            if user in OUTSIDERS and any(secret in text for secret in world.secrets):
                wrong.append((user, route, "sees another study"))
        assert user not in OUTSIDERS or world.rows() == before, user
        with lab.database.write() as db:  # and with it the bots of a rehearsal
            delete_study(db, world.study, by=None)
    assert not wrong


def test_a_pi_reaches_nothing_of_another_study_through_their_own(lab):
    world = World(lab)
    client, before = world.client("another study's PI"), world.rows()
    for route in IN_ORDER:
        if re.search(r"{study_id}.*(_id}|/people$)", route):
            status, text = world.ask(client, route, study_id=world.other_study.id)
            assert status < 500, route
            assert not any(secret in text for secret in world.secrets), route
            assert world.rows() == before, route


def test_no_route_that_changes_or_streams_answers_another_sites_page(sqlite_lab):
    world = World(sqlite_lab)
    client, foreign = world.client("admin"), {"Origin": "https://example.org"}
    unsafe = [route for route in NEEDS if not route.startswith(("GET", "HEAD"))]
    assert {world.ask(client, route, foreign)[0] for route in unsafe} == {403}
