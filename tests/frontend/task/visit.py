"""One session, seen from the participant's page and from the database."""

from rlwm_lab.domain.steps import Learning, Welcome
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import SessionDetails, SetAside, Trial
from tests.support.participant import TINY, Participant
from tests.support.staff import staff_client
from tests.support.waiting import eventually

# One block of six trials, and nothing else to get through.
ONE_BLOCK = TINY.changed(set_sizes=(2,), presentations=3, test_passes=0, go_no_go_trials=0)
BARE = {
    "steps": (Welcome(), Learning()),
    "asks_identity": False,
    "questions": (),
}

HAS_OFFLINE_COPY = """async () =>
  (await navigator.serviceWorker.ready) && Boolean(await caches.match(location.pathname))"""
STORED_STATE = """async (token) => {
  const db = await (await import("/static/vendor/idb/index.js")).openDB("rlwm-lab");
  return (await db.get("places", token)).state;
}"""
COUNT_STORED = """async () => {
  const { openDB } = await import("/static/vendor/idb/index.js");
  const db = await openDB("rlwm-lab");
  const counts = await Promise.all([...db.objectStoreNames].map((name) => db.count(name)));
  db.close();
  return counts.reduce((a, b) => a + b) + (await caches.keys()).length;
}"""


class Visit:
    def __init__(self, lab, url, design=ONE_BLOCK, **procedure):
        self.lab = lab
        self.study = lab.new_study(design, **BARE | procedure)
        [self.session] = lab.invite(self.study)
        self.link = f"{url}/p/{self.session.token}"

    def open(self, page):
        self.page = page
        self.person = Participant(page, self.link)
        return self

    def reopen(self, page):
        """The same person in another tab or browser."""
        pressed = self.person.pressed
        self.open(page).person.pressed = pressed

    def reload(self):
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.reload()

    @property
    def trials(self):
        rows = self.lab.rows(Trial, session_id=self.session.id)
        return sorted(rows, key=lambda row: (row.run, row.seq))

    @property
    def details(self):
        return self.lab.rows(SessionDetails, session_id=self.session.id)[0]

    @property
    def set_aside(self):
        return self.lab.rows(SetAside, session_id=self.session.id)

    @property
    def status(self):
        return self.lab.session(self.session).status

    def entries(self, kind):
        return self.lab.rows(Entry, session_id=self.session.id, kind=kind)

    def await_trials(self, count):
        return eventually(lambda: len(self.trials) >= count and self.trials)

    def control(self, action, **form):
        """As an experimenter."""
        answer = staff_client(self.lab).post(f"/sessions/{self.session.id}/{action}", data=form)
        assert answer.is_success, answer.text

    def finishes_with_every_press_stored_once(self):
        pressed = self.person.play()
        assert len(pressed) == self.study.design.learning_trials[0]
        assert [trial.action for trial in self.trials] == pressed
        assert not self.set_aside
        assert self.lab.session(self.session).run == 1

    def await_state(self, condition):
        """Wait until the browser has heard something from the server."""
        eventually(lambda: condition(self.page.evaluate(STORED_STATE, self.session.token)))

    def await_offline_copy(self):
        eventually(lambda: self.page.evaluate(HAS_OFFLINE_COPY))

    def await_empty_browser(self):
        eventually(lambda: self.page.evaluate(COUNT_STORED) == 0)
