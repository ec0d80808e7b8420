"""A participant who sends just what a test chooses, and a board reduced to its messages."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta

from websockets import ConnectionClosed
from websockets.sync.client import connect

from rlwm.design import PRESETS
from rlwm_lab.domain.alert_settings import AlertSettings, Thresholds
from rlwm_lab.domain.steps import Learning
from rlwm_lab.store.schema import now
from rlwm_lab.tables.alerts import Alert, StudyAlerts
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from tests.support.staff import cookie_header, new_staff
from tests.support.waiting import eventually
from tests.support.wire import Wire

MARKUP = "<img src=x onerror=alert(1)> & \"quotes\" 'too'"
NO_PRACTICE = PRESETS["weydmann2023"].changed(practice_trials=0)


class Participant(Wire):
    """Someone who has been through the welcome step."""

    def __init__(self, lab, study, name="Participant"):
        [self.session] = lab.invite(study)
        super().__init__(lab.link(self.session))
        self.lab, self.id, self.path = lab, self.session.id, f"/sessions/{self.session.id}"
        consent = self.record("consent", version=1, agreed=True)
        self.send([consent, self.record("identity", name=name), self.record("step_done", step=0)])

    def send(self, records):
        for start in range(0, len(records), 200):
            assert not super().send(records[start : start + 200])["refused"]

    def events(self, *names):
        self.send([self.record("event", event=name) for name in names])

    def right_answers(self, count, **fields):
        records = []
        for _ in range(count):
            due = Learning().next_trial(self.plan, self.position)
            records += self.trials(1, action=due.correct_action, **fields)
        return records

    def alerts(self):
        return {alert.kind: alert for alert in self.lab.rows(Alert, session_id=self.id)}

    def active(self):
        return {kind for kind, alert in self.alerts().items() if alert.active}

    def expect_active(self, *kinds):
        eventually(lambda: self.active() == set(kinds))

    def entries(self, kind):
        return self.lab.rows(Entry, session_id=self.id, kind=kind)

    def let_time_pass(self, seconds):
        with self.lab.database.write() as db:
            session = db.get_one(Session, self.id, with_for_update=True)
            session.active_at -= timedelta(seconds=seconds)
            session.step_since -= timedelta(seconds=seconds)

    @contextmanager
    def online(self, link=None):
        """Keeps a socket open and answers its pings. Set `lag_ms` to seem far away."""
        self.lag_ms, self.heard = 0, []
        with self.socket(link) as socket:
            thread = threading.Thread(target=self._answer, args=[socket])
            thread.start()
            try:
                eventually(lambda: self.heard)
                yield socket
            finally:
                socket.close()
                thread.join()

    def _answer(self, socket):
        with suppress(ConnectionClosed):
            for text in socket:
                self.heard.append(message := json.loads(text))
                if message["type"] == "ping":
                    pong = {"type": "pong", "sent_ms": message["sent_ms"] - self.lag_ms}
                    socket.send(json.dumps(pong))


def at_work(lab, study=None, **options):
    participant = Participant(lab, study or lab.new_study(NO_PRACTICE), **options)
    participant.events("fullscreen_entered", "step_started")
    return participant


def set_thresholds(lab, study, **thresholds):
    settings = AlertSettings(thresholds=Thresholds(**thresholds))
    with lab.database.write() as db:
        db.merge(StudyAlerts(study_id=study.id, settings=settings))


class Board:
    def __init__(self, socket):
        self.socket = socket
        self.rows, self.messages = {}, []
        self.read()

    def read(self):
        self.messages.append(message := json.loads(self.socket.recv(30)))
        for fields in message.get("rows", ()):
            self.rows.setdefault(fields["id"], {}).update(fields)
        for gone in message.get("gone", ()):
            del self.rows[gone]

    def until(self, condition):
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline:
            if condition():
                return
            self.read()
        raise AssertionError(f"never came true: {self.rows}")

    def shows(self, session_id, **fields):
        self.until(lambda: fields.items() <= self.rows.get(session_id, {"id": 0}).items())
        return self.rows[session_id]

    def all_of(self, name):
        return [item for message in self.messages for item in message.get(name, ())]


@contextmanager
def open_board(lab, path, staff=None):
    login = cookie_header(lab, staff or new_staff(lab))
    url = f"{lab.url.replace('http', 'ws', 1)}{path}/socket"
    with connect(url, additional_headers=login, max_size=None, max_queue=None) as socket:
        yield Board(socket)


def let_pass(lab, session):
    """The time of its appointment, as none can be booked long ago."""
    with lab.database.write() as db:
        db.get_one(Appointment, session.id).starts_at = now() - timedelta(minutes=30)
