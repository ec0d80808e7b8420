"""Variables are declared, their values reach the right people, and only a PI exports one."""

import io
import zipfile

import pandas as pd
import pytest

import rlwm
from rlwm.design import PRESETS
from rlwm.variables import Variable, parse
from rlwm_lab.domain.covariates import why_not_proposed
from rlwm_lab.services.studies import invitations
from rlwm_lab.tables.results import Covariate
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person, Study
from tests.support import files
from tests.support.data import DATA
from tests.support.downloads import Downloads
from tests.support.staff import staff_client
from tests.support.wire import Wire

FIELD = DATA / "field"
FILE, LIST, UPLOAD = "results/covariates/file", "people/import", "results/upload"
PEOPLE = """name;email;Grupo;Age;IQ;Notes;student no;hobby
Ann;a@example.org;Patient;31,5;101;ring Zebedee;20231234;Zebedee
Bea;b@example.org;patient;NA;99;ring Zebedee;20235678;chess
Cid;c@example.org;control;40;120;ring Zebedee;20239012;golf
"""


class Desk(Downloads):
    def __init__(self, lab, n_invited=0):
        self.lab, self.study = lab, lab.new_study()
        super().__init__(lab, self.study)
        self.invited = lab.invite(self.study, n_invited) if n_invited else []

    def store(self, path, content, **choices):
        content = (FIELD / content).read_bytes() if content.endswith(".csv") else content
        return files.store(self.pi, self.study, path, content, **choices)

    def declare(self, name, **fields):
        return self.pi.post(f"{self.path}/results/variables", data={"name": name, **fields})

    def edit(self, person_id, name, value, visit=0):
        cell = {f"{person_id}.{visit}.{name}": value}
        return self.pi.post(f"{self.path}/results/covariates", data=cell)

    def sessions(self, *columns):
        table = self.table("sessions").set_index("participant").reindex(columns=list(columns))
        return {label: row.dropna().tolist() for label, row in table.iterrows()}

    def by_label(self, name):
        """Values by the label that each person's uploaded file had."""
        values = self.table("sessions").groupby("person")[name].apply(lambda own: own.tolist())
        people = self.lab.rows(Person, study_id=self.study.id)
        labels = {
            person.code: self.lab.rows(Identity, person_id=person.id)[0].name for person in people
        }
        return {labels[code]: own for code, own in values.items() if labels[code]}


def test_a_lists_columns_are_inherited_by_visits_edited_exported_and_erased(lab):
    desk = Desk(lab)
    assert "Rows: 3. New people: 3" in files.preview(desk.pi, desk.study, LIST, PEOPLE)
    assert not lab.rows(Session, study_id=desk.study.id)
    desk.store(LIST, PEOPLE).raise_for_status()
    ann, bea, cid = lab.rows(Session, study_id=desk.study.id)
    with lab.database.write() as db:
        invitations.add_visit(db, db.get(Study, desk.study.id), db.get(Person, ann.person_id))
    for session, age in ((bea, "25"), (cid, "4")):
        wire = Wire(lab.link(session))
        consent = wire.record("consent", version=1, agreed=True)
        wire.send([consent, wire.record("answers", answers={"age": age})])

    assert desk.sessions("group", "age", "answer_age", "iq") == {
        "P001": ["Patient", 31.5, 101],
        "P001-v2": ["Patient", 31.5, 101],
        "P002": ["Patient", 25, 99],
        "P003": ["control", 40, 4, 120],
    }
    assert "Zebedee" not in desk.get("sessions.csv").text
    assert "2023" not in "".join(
        covariate.value for covariate in lab.rows(Covariate, person_id=ann.person_id)
    )

    desk.store(FILE, "Participant,dose\nP001,1\nP001-v2,2\nbea,3\nnobody,4\n").raise_for_status()
    assert "twice" in desk.store(FILE, "participant,dose\nP003,1\nP003,2\n").json()["message"]
    desk.edit(cid.person_id, "group", "PATIENT").raise_for_status()
    for name, refused in (("iq", "c@example.org"), ("status", 1), ("group", "patinet")):
        assert desk.edit(cid.person_id, name, refused).status_code == 422
    assert desk.sessions("group", "dose") == {
        "P001": ["Patient", 1],
        "P001-v2": ["Patient", 2],
        "P002": ["Patient", 3],
        "P003": ["Patient"],
    }

    Desk(lab).edit(cid.person_id, "group", "x").raise_for_status()
    assert lab.rows(Covariate, person_id=cid.person_id, name="group")[0].value == "Patient"
    desk.pi.post(f"{desk.path}/people/{ann.person_id}/erase").raise_for_status()
    assert not lab.rows(Covariate, person_id=ann.person_id)


@pytest.mark.slow
def test_an_uploads_steady_columns_become_covariates(idle_lab):
    desk = Desk(idle_lab)
    design = rlwm.simulate("rlwmi", design=PRESETS["short"], n_participants=1)
    trials = pd.concat(
        design.assign(
            participant=f"{person}{visit}", person=person, visit=visit, group=group
        ).assign(dose=dose + visit, version="2.1", said=f"Zebedee {person}{visit}")
        for person, group, dose in (("a", "old", 70), ("b", "young", 20))
        for visit in (1, 2)
    )
    desk.store(UPLOAD, trials.to_csv(index=False)).raise_for_status()
    assert desk.by_label("dose") == {"a": [71, 72], "b": [21, 22]}
    assert desk.by_label("group") == {"a": ["old"] * 2, "b": ["young"] * 2}
    assert "Zebedee" not in desk.get("sessions.csv").text


@pytest.mark.parametrize("n_invited", [0, 2])
def test_uploaded_people_get_their_own_ages_whatever_codes_they_were_given(idle_lab, n_invited):
    desk = Desk(idle_lab, n_invited)
    desk.store(UPLOAD, "patients_first.csv").raise_for_status()
    answer = desk.store(FILE, "patients_first_people.csv")
    if n_invited:  # P001 is now both a code and the label of somebody else
        assert "Choose what the rows name" in answer.json()["message"]
        assert not any(desk.sessions("age").values())
        upload = answer.json()["message"].split("the label in upload ")[1].split()[0]
        answer = desk.store(FILE, "patients_first_people.csv", by=f"label in upload {upload}")
    answer.raise_for_status()
    ages = pd.read_csv(FIELD / "patients_first_people.csv").set_index("participant")["age"]
    assert desk.by_label("age") == {label: [age] for label, age in ages.items()}


def test_a_visits_value_stays_at_that_visit_until_it_is_declared_the_persons(idle_lab):
    desk = Desk(idle_lab)
    desk.store(UPLOAD, "two_visits.csv").raise_for_status()
    desk.store(FILE, "followup_only.csv").raise_for_status()
    assert [desk.sessions("bdi")[label] for label in ("P001", "P001-v2")] == [[], [11]]
    desk.declare("bdi", of="person").raise_for_status()
    assert desk.by_label("bdi")["P01"] == [11, 11]
    assert "differs between the visits" in desk.store(FILE, "session_column.csv").json()["message"]
    desk.store(FILE, "session_column.csv", column_2_of="visit").raise_for_status()
    assert desk.by_label("bdi")["P01"] == [3, 11]
    assert "another value" in desk.declare("bdi", of="person").json()["message"]


def test_visits_keep_their_names_and_their_order(idle_lab):
    desk = Desk(idle_lab)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path in (FIELD / "prepost").glob("S[12]_*"):
            archive.write(path, path.name)
    files.store(desk.pi, desk.study, UPLOAD, packed.getvalue(), "all.zip").raise_for_status()
    desk.store(FILE, "subject,session,bdi\nS1,post,7\n").raise_for_status()
    assert desk.sessions("visit", "bdi")["P001-v2"] == [2, 7]


def test_a_code_for_missing_is_asked_about_and_the_sheet_refuses_what_is_no_age(idle_lab):
    desk = Desk(idle_lab, 3)
    table, person_id = "participant,bdi\nP001,12\nP002,999\nP003,30\n", desk.invited[0].person_id
    assert "may stand for a missing value" in desk.store(FILE, table).json()["message"]
    desk.store(FILE, table, column_1_codes="missing").raise_for_status()
    assert desk.sessions("bdi") == {"P001": [12], "P002": [], "P003": [30]}
    for name, typed in (("age", "290"), ("age", "4o"), ("bdi", "-99"), ("bdi", "1,250")):
        assert typed in desk.edit(person_id, name, typed).json()["message"]
    assert 'bdi of P003 is "30"' in desk.declare("bdi", maximum=20).json()["message"]
    desk.declare("bdi", missing="999, 30").raise_for_status()
    assert desk.sessions("bdi")["P003"] == []
    desk.declare("bdi", missing="").raise_for_status()
    assert desk.sessions("bdi")["P003"] == [30]


@pytest.mark.parametrize("name", ["qualtrics.csv", "qualtrics_one_header.csv", "redcap.csv"])
def test_survey_exports_join_with_one_click_and_bring_no_coordinates(idle_lab, name):
    desk = Desk(idle_lab, 4)
    desk.store(FILE, name).raise_for_status()
    stored = {
        covariate.name: covariate.value
        for covariate in idle_lab.rows(Covariate, person_id=desk.invited[2].person_id)
    }
    assert stored == ({"bdi": "3"} if name == "redcap.csv" else {"age": "23", "iq": "103"})


def test_prolifics_demographics_join_by_the_ids_that_the_server_holds(idle_lab):
    desk = Desk(idle_lab, 2)
    with idle_lab.database.write() as db:
        for session, n in zip(desk.invited, (4, 1), strict=True):
            db.get(Identity, session.person_id).recruitment_id = "ab" * 11 + f"0{n}"
    desk.store(FILE, "prolific_demographics.csv").raise_for_status()
    assert desk.sessions("age", "sex") == {"P001": [34, "male"], "P002": [31, "female"]}
    assert "abab" not in desk.get("sessions.csv").text


def test_only_a_pi_exports_a_column(idle_lab):
    desk = Desk(idle_lab)
    experimenter = staff_client(idle_lab, "experimenter", desk.study)
    listed = "name,group,iq\nAnn,a,101\nBea,b,120\n"
    files.store(experimenter, desk.study, LIST, listed, column_2_exported="yes").raise_for_status()
    assert desk.sessions("group", "iq") == {"P001": ["a"], "P002": ["b"]}
    desk.declare("iq", exported="yes", label="Full-scale IQ").raise_for_status()
    assert desk.sessions("iq") == {"P001": [101], "P002": [120]}
    exported = desk.files()
    assert "Full-scale IQ. It is a number; of the person." in exported["codebook.csv"]
    assert 'label = "Full-scale IQ"' in exported["settings.toml"]


def test_a_plan_can_name_its_reference_before_there_are_data(idle_lab):
    desk = Desk(idle_lab)
    desk.declare("group", levels="patients\ncontrols").raise_for_status()
    assert "<option>controls</option>" in desk.pi.get(f"{desk.path}/settings/plan").text
    copied = desk.pi.post(
        "/studies/import",
        files={"file": ("study.zip", desk.pi.get(f"{desk.path}/study.zip").content)},
        data={"name": f"Copy of {desk.study.name}"},
    )
    page = desk.pi.get(f"{copied.json()['location']}/results/variables").text
    assert "a category (patients, controls)" in page


@pytest.mark.parametrize(
    ("heading", "cells", "why"),
    [
        ("Date of birth", ["1990", "1991"], "could identify"),
        ("Mother's name", ["Eve"] * 4, "could identify"),
        ("number", ["51912345678", "51912345679"], "could identify"),
        ("x", ["11.123456", "12.654321"], "coordinates"),
        ("remember", ["she will come after five"] * 4, "free text"),
        ("other", ["a@example.org"] * 4, "free text"),
        ("seen", ["2026-03-01"] * 4, "dates"),
        ("patient", ["ann lee", "bo yu", "cy ng"], "could be names"),
        ("doctor", ["Ann Lee"] * 4, "could be names"),
        ("Years of school", ["12", "9.5"], ""),
        ("medication", ["none", "ssri"] * 2, ""),
    ],
)
def test_only_measurements_and_shared_labels_are_proposed(heading, cells, why):
    reason = why_not_proposed(parse(Variable(name=heading), cells), len(cells))
    assert why in reason
    assert bool(reason) == bool(why)
