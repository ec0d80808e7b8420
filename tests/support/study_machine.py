"""A study to which staff do anything in any order, beside a plain dictionary of the truth.

After each step, every count on a page and every download must agree with that dictionary. Each
uploaded person has response times of their own, by which the truth knows them under any code.
"""

import copy
import io
import re
import shutil
import tempfile
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import pandas as pd
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import rlwm
from rlwm.models.population._sampler import run as sampler
from rlwm_lab.services.downloads import waiting
from rlwm_lab.services.jobs import queue
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person
from rlwm_lab.tables.uploads import TrialUpload
from tests.support import files, offline
from tests.support.in_process import InProcess
from tests.support.lab import Lab

DESIGN = rlwm.Design(set_sizes=(2, 3), presentations=6, test_passes=0)
LABELS = [f"P00{n}" for n in range(1, 6)]  # which are our codes too
VISITS = {1: "pre", 2: "post"}
HASTY_MS, USUAL_MS, RULE_MS = 200, 600, 400
some = st.integers(0, 100)
shuffles = st.randoms(use_true_random=False)


@dataclass
class Someone:
    label: str  # their name in a list, or their label in an uploaded file
    visits: list[int]
    upload: int | None = None
    rt_ms: int | None = None
    code: str = ""
    dose: int | None = None
    excluded: set[int] = field(default_factory=set)

    def session(self, visit):
        return self.code if visit == 1 else f"{self.code}-v{visit}"


@dataclass
class Truth:
    people: dict[int, Someone] = field(default_factory=dict)
    exports_dose: bool = True
    has_rule: bool = False  # the plan on record, which leaves the hasty out
    is_frozen: bool = False
    planned_after_data: bool = False

    def sessions(self, *, with_trials=False):
        chosen = (person for person in self.people.values() if person.upload or not with_trials)
        return {
            person.session(visit): (person, visit) for person in chosen for visit in person.visits
        }

    def counts(self, person, visit):
        return visit not in person.excluded and not (self.has_rule and person.rt_ms < RULE_MS)

    def included(self):
        return {label: self.counts(*its) for label, its in self.sessions(with_trials=True).items()}

    def doses(self, sessions):
        return {
            label: session.dose
            for label, (session, _) in sessions.items()
            if session.dose and self.exports_dose
        }


def table(content):
    return pd.read_csv(io.BytesIO(content)).set_index("participant")


def doses_in(found):
    return found["dose"].dropna().to_dict() if "dose" in found else {}


class StudyMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.patches, self.folder = ExitStack(), Path(tempfile.mkdtemp())
        # Nothing else does jobs here, and these few trials would never let a fit converge.
        self.patches.enter_context(mock.patch.object(waiting, "PATIENCE_S", -1))
        self.patches.enter_context(mock.patch.object(sampler, "MAX_SWEEPS", 250))
        # Nothing here reads the report's figures, which would take a third of the time.
        self.patches.enter_context(mock.patch("rlwm.report.page.plots", return_value={}))
        self.lab = Lab(self.folder / "data")
        self.server = InProcess(self.lab)
        self.pi, self.study = self.server.client(), self.lab.new_study(DESIGN)
        self.truth, self.backed_up, self.is_settled = Truth(), None, True
        self.numbered = self.n_erased = self.n_plans = 0
        self.post("settings/fitting", model="classic")
        self.post("results/variables", name="dose", minimum=0, maximum=1000, exported="yes")

    def teardown(self):
        self.patches.close()
        self.lab.close()
        shutil.rmtree(self.folder)

    def get(self, path):
        return self.pi.get(f"/studies/{self.study.id}/{path}".rstrip("/"))

    def post(self, path, **fields):
        self.is_settled = False
        answer = self.pi.post(f"/studies/{self.study.id}/{path}", data=fields)
        assert answer.is_success, answer.text

    def store(self, path, frame, **choices):
        self.is_settled = False
        return files.store(self.pi, self.study, path, frame.to_csv(index=False), **choices)

    def add(self, someone):
        self.numbered += 1
        self.truth.people[self.numbered] = someone
        return someone

    def pick(self, which):
        return list(self.truth.people.items())[which % len(self.truth.people)]

    def person_id(self, someone):
        return self.lab.rows(Person, study_id=self.study.id, code=someone.code)[0].id

    def has_people(self):
        return self.truth.people

    def has_uploads(self):
        return sorted({person.upload for person in self.truth.people.values() if person.upload})

    @initialize(labels=st.permutations(LABELS), shuffle=shuffles, begins_with_a_list=st.booleans())
    def begin(self, labels, shuffle, begins_with_a_list):
        if begins_with_a_list:
            self.import_a_list(2, shuffle)
        self.upload(labels[:3], [[1]] * 3, shuffle)

    @rule(count=st.integers(1, 2), shuffle=shuffles)
    def import_a_list(self, count, shuffle):
        """The whole list again, with some new rows."""
        new = [self.add(Someone(f"Name {self.numbered}", [1])) for _ in range(count)]
        for person in new:
            person.dose = shuffle.randint(1, 900)
        listed = [person for person in self.truth.people.values() if not person.upload]
        shuffle.shuffle(listed)
        frame = pd.DataFrame(
            [(person.label, person.dose) for person in listed], columns=["name", "dose"]
        )
        self.store("people/import", frame, column_1_codes="real").raise_for_status()
        for person in new:
            [identity] = self.lab.rows(Identity, name=person.label)
            person.code = self.lab.rows(Person, id=identity.person_id)[0].code

    @rule(
        labels=st.lists(st.sampled_from(LABELS), min_size=2, max_size=3, unique=True),
        visits=st.sampled_from([[[1]] * 3, [[1, 2], [2], [1, 2]]]),
        shuffle=shuffles,
    )
    def upload(self, labels, visits, shuffle):
        new, frames = [], []
        for place, (label, own) in enumerate(zip(labels, visits, strict=False)):
            rt_ms = (HASTY_MS if place == 1 else USUAL_MS) + self.numbered
            new.append(self.add(Someone(label, own, rt_ms=rt_ms)))
            for visit in own:
                trials = rlwm.simulate("classic", design=DESIGN, seed=2 * self.numbered + visit)
                trials = trials.drop(columns=["participant", "n_actions"]).assign(rt_ms=rt_ms)
                frames.append(trials.assign(subject=label, session=VISITS[visit]))
        shuffle.shuffle(frames)
        self.store("results/upload", pd.concat(frames)).raise_for_status()
        upload = self.lab.rows(TrialUpload, study_id=self.study.id)[-1].id
        stored = table(self.get("downloads/trials.csv").content)
        for person in new:
            [person.code] = set(stored.loc[stored["rt_ms"] == person.rt_ms, "person"])
            person.upload = upload

    @precondition(has_uploads)
    @rule(which=some, by_code=st.booleans(), shuffle=shuffles)
    def read_covariates(self, which, by_code, shuffle):
        """The PI says what the labels are only when asked."""
        upload = (uploads := self.has_uploads())[which % len(uploads)]
        people = [
            person for person in self.truth.people.values() if by_code or person.upload == upload
        ]
        shuffle.shuffle(people)
        for person, dose in zip(people, shuffle.sample(range(1, 900), len(people)), strict=True):
            person.dose = dose
        rows = [(person.code if by_code else person.label, person.dose) for person in people]
        frame, path = pd.DataFrame(rows, columns=["participant", "dose"]), "results/covariates/file"
        if self.store(path, frame, column_1_codes="real").is_error:
            by = "code" if by_code else f"label in upload {upload}"
            self.store(path, frame, column_1_codes="real", by=by).raise_for_status()

    @precondition(has_people)
    @rule(which=some, dose=st.none() | st.integers(1, 900))
    def edit_the_sheet(self, which, dose):
        _, person = self.pick(which)
        self.post("results/covariates", **{f"{self.person_id(person)}.0.dose": dose or ""})
        person.dose = dose

    @precondition(has_uploads)
    @rule(which=some, then_waits=st.booleans())
    def exclude_or_include(self, which, then_waits):
        sessions = list(self.truth.sessions(with_trials=True).items())
        label, (invited, visit) = sessions[which % len(sessions)]
        [session] = self.lab.rows(Session, study_id=self.study.id, participant=label)
        decision = "include" if visit in invited.excluded else "exclude"
        self.post("results/people", decision=decision, session=session.id, reason="Slept")
        invited.excluded ^= {visit}
        if then_waits:
            self.finish_jobs()

    @rule(freeze=st.booleans(), then_waits=st.booleans())
    def change_the_plans_rule(self, freeze, then_waits):
        truth, self.n_plans = self.truth, self.n_plans + 1
        has_rule = not truth.has_rule
        fields = {"min_median_rt_ms": RULE_MS if has_rule else "", "max_missed_share": self.n_plans}
        self.post("settings/plan", primary_model="classic", **fields)
        if freeze:
            self.post("settings/plan/freeze")
        truth.planned_after_data |= bool(self.has_uploads())
        if not truth.is_frozen or (freeze and not truth.planned_after_data):
            truth.has_rule, truth.is_frozen = has_rule, freeze
        if then_waits:
            self.finish_jobs()

    @rule()
    def export_the_variable_or_not(self):
        self.truth.exports_dose ^= True
        self.post(
            "results/variables", name="dose", exported="yes" if self.truth.exports_dose else "no"
        )

    def forget(self, numbers):
        """No restore brings them back."""
        for truth in filter(None, [self.truth, self.backed_up]):
            for number in numbers:
                truth.people.pop(number, None)

    @precondition(has_people)
    @rule(which=some)
    def erase(self, which):
        number, person = self.pick(which)
        self.post(f"people/{self.person_id(person)}/erase")
        self.forget([number])
        self.n_erased += 1

    @precondition(has_uploads)
    @rule(which=some)
    def remove_an_upload(self, which):
        upload = (uploads := self.has_uploads())[which % len(uploads)]
        self.post(f"results/upload/{upload}/remove")
        self.forget([n for n, person in self.truth.people.items() if person.upload == upload])

    @rule()
    def back_up_or_restore(self):
        path = self.folder / "backup.zip"
        if self.backed_up is None:
            offline.rlwm(self.lab, "backup", path)
            self.backed_up = copy.deepcopy(self.truth)
        else:
            offline.rlwm(self.lab, "restore", path, "--yes")
            self.truth, self.backed_up, self.is_settled = self.backed_up, None, False
            self.pi = self.server.client()

    @rule(kind=st.sampled_from([queue.FIT_SESSION, queue.ANALYZE_STUDY, queue.FIT_POPULATION]))
    def fail_jobs(self, kind):
        self.do_jobs([kind])

    @precondition(lambda self: not self.is_settled)
    @rule()
    def finish_jobs(self):
        for job in self.lab.rows(Job, state="failed"):
            self.post(f"jobs/{job.id}/retry")
        self.do_jobs([])
        self.is_settled = True

    def do_jobs(self, failing):
        for _ in range(3):  # a download asks for what is lacking
            self.server.work(failing)
            self.get("downloads/summary.csv")

    @invariant()
    def the_recorded_data_never_wait_and_are_true(self):
        sessions, truth = table(self.get("downloads/sessions.csv").content), self.truth.sessions()
        assert sessions["visit"].to_dict() == {label: visit for label, (_, visit) in truth.items()}
        assert doses_in(sessions) == self.truth.doses(truth)
        self.check_trials(self.get("downloads/trials.csv").content)

    def check_trials(self, content):
        truth = self.truth.sessions(with_trials=True)
        found = table(content).groupby("participant")["rt_ms"].max().to_dict()
        assert found == {label: person.rt_ms for label, (person, _) in truth.items()}

    def check_summary(self, content):
        assert table(content)["included"].to_dict() == self.truth.included()
        assert doses_in(table(content)) == self.truth.doses(self.truth.sessions(with_trials=True))

    def check_parameters(self, content):
        assert table(content)["included"].to_dict() == self.truth.included()

    def check_report(self, content):
        sessions = self.truth.sessions(with_trials=True).values()
        n_people = len(
            {session.code for session, visit in sessions if self.truth.counts(session, visit)}
        )
        analysed = re.search(r"<b>(\d+)</b> Analysed</p>(.*?)</li>", content.decode(), re.DOTALL)
        shown = analysed and (re.search(r"People: (\d+)", analysed[2]) or analysed)
        assert int(shown[1] if shown else 0) == n_people

    def check_export(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as export:
            self.check_trials(export.read("trials.csv"))
            self.check_summary(export.read("summary.csv"))
            self.check_parameters(export.read("parameters.csv"))
            self.check_report(export.read("report.html"))

    @invariant()
    def a_result_is_true_or_is_refused(self):
        checks = {
            "summary.csv": self.check_summary,
            "parameters.csv": self.check_parameters,
            "report.html": self.check_report,
            "export/csv": self.check_export,
        }
        for name, check in checks.items() if self.has_uploads() else ():
            answer = self.get(f"downloads/{name}")
            if answer.status_code != 409 or self.is_settled:
                check(answer.raise_for_status().content)

    @invariant()
    def an_earlier_run_says_so_and_holds_nothing_that_was_taken_back(self):
        for run in self.lab.rows(Run, study_id=self.study.id):
            answer = self.get(f"downloads/summary.csv?run={run.id}")
            assert set(table(answer.content).index) <= self.truth.sessions().keys()
            assert self.truth.exports_dose or "dose" not in table(answer.content)
            if f"earlier-run-{run.id}" not in answer.headers["Content-Disposition"]:
                self.check_summary(answer.content)

    @invariant()
    def the_pages_count_nobody_who_does_not_count(self):
        stages = re.findall(r'"muted">([\w ]+)</span>\s*<strong>(\d+)', self.get("").text)
        shown, included = {name: int(n) for name, n in stages}, self.truth.included()
        assert shown.get("Invited", 0) == len(self.truth.sessions()) + self.n_erased
        assert shown.get("Finished learning", 0) == len(included)
        rows = self.get("results/people").text.split("<tr>")
        listed = {re.search(r'"/sessions/\d+">(.*?)<', r)[1] for r in rows if ">Included<" in r}
        counting = {label for label, counts in included.items() if counts}
        assert listed == counting if self.is_settled else listed <= counting
        assert shown.get("Analysed", 0) == len(listed)
        assert self.get("results").is_success


def put_back(fault):
    """A patch that brings back a fault of release 0.2.0, which the machine must find."""
    if fault == "codes before labels":  # a file's labels were matched with our codes first
        return mock.patch("rlwm.variables.joining._require_one_owner")
    assert fault == "rules in some places"  # pages counted whom the plan's rules leave out
    reasons = "rlwm_lab.services.results.study_job._left_out"

    def only_exclusions(analysis):
        table = analysis.inclusion
        return zip(table["participant"], table["left_out"].replace("rule", ""), strict=True)

    return mock.patch(reasons, only_exclusions)
