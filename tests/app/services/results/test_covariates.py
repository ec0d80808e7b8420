import pandas as pd
import pytest

import rlwm
from rlwm.design import PRESETS
from rlwm_lab.domain.covariates import sift
from rlwm_lab.services.studies import invitations
from rlwm_lab.tables.results import Covariate
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person, Study
from tests.support.downloads import Downloads
from tests.support.wire import Wire

LIST = """name;email;Grupo;Age;IQ;Notes;student no;hobby
Ann;a@example.org;Patient;31,5;101;ring Zebedee;20231234;Zebedee
Bea;b@example.org;patient;NA;99;ring Zebedee;20235678;chess
Cid;c@example.org;control;40;120;ring Zebedee;20239012;golf
"""


def sessions(downloads, *columns):
    table = downloads.table("sessions").set_index("participant")[list(columns)]
    return {label: row.dropna().tolist() for label, row in table.iterrows()}


def test_a_lists_columns_are_inherited_by_visits_edited_exported_and_erased(lab):
    study = lab.new_study()
    downloads = Downloads(lab, study)
    pi, path = downloads.pi, downloads.path
    pi.post(f"{path}/people/import", files={"file": ("a.csv", LIST)}).raise_for_status()
    ann, bea, cid = lab.rows(Session, study_id=study.id)
    with lab.database.write() as db:
        invitations.add_visit(db, db.get(Study, study.id), db.get(Person, ann.person_id))
    for session, age in ((bea, "25"), (cid, "4")):
        wire = Wire(lab.link(session))
        consent = wire.record("consent", version=1, agreed=True)
        wire.send([consent, wire.record("answers", answers={"age": age})])
    assert sessions(downloads, "group", "age", "answer_age", "iq") == {
        "P001": ["Patient", 31.5, 101],
        "P001-v2": ["Patient", 31.5, 101],
        "P002": ["Patient", 25, 99],
        "P003": ["control", 40, 4, 120],
    }
    assert "Zebedee" not in downloads.get("sessions.csv").text
    assert "2023" not in "".join(one.value for one in lab.rows(Covariate, person_id=ann.person_id))

    def fill(text):
        return pi.post(f"{path}/results/covariates/file", files={"file": ("b.csv", text)})

    fill("Participant,dose\nP001,1\nP001-v2,2\nbea,3\nnobody,4\n").raise_for_status()
    assert "earlier row" in fill("participant,dose\nP003,1\nP003,2\n").json()["message"]
    cell = f"{cid.person_id}.0.group"
    pi.post(f"{path}/results/covariates", data={cell: "PATIENT"}).raise_for_status()
    for refused in ({f"{cid.person_id}.0.iq": "c@example.org"}, {f"{cid.person_id}.0.status": 1}):
        assert pi.post(f"{path}/results/covariates", data=refused).status_code == 422
    assert sessions(downloads, "group", "dose") == {
        "P001": ["Patient", 1],
        "P001-v2": ["Patient", 2],
        "P002": ["Patient", 3],
        "P003": ["Patient"],
    }

    elsewhere = Downloads(lab, lab.new_study())
    elsewhere.pi.post(f"{elsewhere.path}/results/covariates", data={cell: "x"}).raise_for_status()
    assert lab.rows(Covariate, person_id=cid.person_id, name="group")[0].value == "Patient"
    pi.post(f"{path}/people/{ann.person_id}/erase").raise_for_status()
    assert not lab.rows(Covariate, person_id=ann.person_id)


def test_an_uploads_steady_columns_become_covariates(new_lab):
    lab = new_lab(worker=False).start()
    downloads = Downloads(lab, lab.new_study())
    one = rlwm.simulate("rlwmi", design=PRESETS["short"], n_participants=1)
    trials = pd.concat(
        one.assign(participant=f"{person}{visit}", person=person, visit=visit, group=group).assign(
            age=age + visit, version="2.1", said=f"Zebedee {person}{visit}"
        )
        for person, group, age in (("a", "old", 70), ("b", "young", 20))
        for visit in (1, 2)
    )
    files = {"files": ("t.csv", trials.to_csv(index=False))}
    upload = downloads.pi.post(f"{downloads.path}/results/upload", files=files, data={"store": 1})
    upload.raise_for_status()
    assert {(one.visit, one.name, one.value) for one in lab.rows(Covariate)} == {
        *[(0, "group", "old"), (1, "age", "71"), (2, "age", "72")],
        *[(0, "group", "young"), (1, "age", "21"), (2, "age", "22")],
    }


@pytest.mark.parametrize(
    ("heading", "cells", "why"),
    [
        ("Date of birth", ["1990", "1991"], "could identify"),
        ("Mother's name", ["Eve"] * 4, "could identify"),
        ("number", ["51912345678", "51912345679"], "could identify"),
        ("remember", ["she will come after five"] * 4, "free text"),
        ("other", ["a@example.org"] * 4, "free text"),
        ("town", ["Lima", "Quito", "Cali"], "seldom repeat"),
        ("age", ["20", "thirty", "40"], "among its numbers"),
        ("income", ["1,250", "2,000"], "thousands"),
        ("income", ["1.250", "950"], "thousands"),
        ("status", ["a", "a"], "another heading"),
    ],
)
def test_what_could_name_someone_or_mislead_is_left_out_with_the_reason(heading, cells, why):
    sifted = sift({heading: cells, "Years of school": ["12"] * len(cells)})
    assert list(sifted.kept) == ["years_of_school"]
    assert why in sifted.left_out[heading]


@pytest.mark.parametrize(
    "cells", [["1,250", "−3.5"], ["1.250", "-3,5"], ["1 250", "-3.5"], ["1250.0", "-3,50"]]
)
def test_numbers_are_read_by_the_marks_of_their_whole_column(cells):
    assert sift({"income": cells}).kept == {"income": ["1250", "-3.5"]}
