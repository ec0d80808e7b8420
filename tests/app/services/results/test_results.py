import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rlwm.exports import describe
from rlwm.models.catalog import MODELS
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.questions import Question
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.tables.accounts import AuditEntry
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from tests.support.staff import staff_client, stranger
from tests.support.waiting import eventually
from tests.support.wire import Wire

SECRET = "=Zebedee"


def table(response):
    return pd.read_csv(io.BytesIO(response.raise_for_status().content))


def talkative_unfinished_session(lab, session):
    """Types something wherever it can, changes computer, and never finishes."""
    wire = Wire(lab.link(session))
    consent = wire.record("consent", version=1, agreed=True)
    answers = {"age": "31", "sex": SECRET, "job": SECRET}
    said = [wire.record("identity", name=SECRET), wire.record("answers", answers=answers)]
    said += [wire.record(kind, text=SECRET) for kind in ("chat", "comment", SECRET)]
    wire.send([consent, *said, wire.record("step_done", step=0), *wire.trials(10)])
    Wire(lab.link(session))
    wire.send(wire.trials(2))


@pytest.mark.slow
def test_an_export_follows_decisions_names_nobody_and_gives_the_servers_numbers(lab, tmp_path):
    study = lab.new_study(questions=(*Procedure().questions, Question(name="job", kind="text")))
    *players, unfinished, _invited = sessions = lab.invite(study, 8)
    talkative_unfinished_session(lab, unfinished)
    lab.play(players)
    pi, path = staff_client(lab, "pi", study), f"/studies/{study.id}"
    for decision in (
        {"decision": "exclude", "session": [players[0].id, players[1].id], "reason": SECRET},
        {"decision": "include", "session": [players[1].id]},
        {"decision": "group", "session": [player.id for player in players[:3]], "group": "young"},
        {"decision": "group", "session": [player.id for player in players[3:]], "group": "old"},
    ):
        pi.post(f"{path}/results/people", data=decision).raise_for_status()

    out, again = tmp_path / "export", tmp_path / "again"
    lab.rlwm("export", study.name, "--out", out)
    for file in out.iterdir():
        text = file.read_text(encoding="utf-8")
        assert "Zebedee" not in text, file.name
        assert not any(session.token in text for session in sessions), file.name
    tables = {file.stem: pd.read_csv(file) for file in out.glob("*.csv") if file.stem != "codebook"}
    undescribed = {c for name, t in tables.items() for c in t if not describe(name, c)}
    assert undescribed == {"age", "sex"}
    assert tables["inclusion"]["left_out"].fillna("").tolist() == [
        *["excluded", "", "", "", "", ""],
        *["incomplete", "no_trials"],
    ]
    assert set(tables["comparison"]["n_participants"]) == {5}
    assert len(tables["parameters"]) == 6 * len(MODELS)
    assert len(tables["late_records"]) == 2
    assert tables["trials"]["block_resumed"].sum() == 4
    assert tables["sessions"]["age"].dropna().tolist() == [31]
    assert_frame_equal(table(pi.get(f"{path}/downloads/parameters.csv")), tables["parameters"])

    lab.rlwm("analyze", out / "trials.csv", "--settings", out / "settings.toml", "--out", again)
    assert {"parameters", "group_comparison", "hierarchical"} < {f.stem for f in again.iterdir()}
    for file in again.glob("*.csv"):
        assert_frame_equal(pd.read_csv(file), tables[file.stem], rtol=1e-9, obj=file.name)

    confidential = zipfile.ZipFile(io.BytesIO(pi.post(f"{path}/downloads/confidential").content))
    assert [f"'{SECRET}".encode() in confidential.read(n) for n in confidential.namelist()] == [
        1
    ] * 3
    assert lab.rows(AuditEntry, study=study.name, detail="confidential.zip")
    for kind in ("csv", "xlsx", "psych-ds", "bids"):
        packed = pi.get(f"{path}/downloads/export/{kind}").raise_for_status().content
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            assert not any(b"Zebedee" in archive.read(name) for name in archive.namelist())


def test_a_burst_of_sessions_is_one_update_and_export_needs_no_worker(new_lab, tmp_path):
    lab = new_lab(worker=False).start()
    study = lab.new_study()
    lab.play(lab.invite(study, 4))
    assert sorted(job.kind for job in lab.rows(Job)) == ["analyze_study"] + ["fit_session"] * 4
    assert staff_client(lab).get(f"/studies/{study.id}/downloads/export/csv").status_code == 409
    lab.kill()
    lab.rlwm("export", study.name, "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "parameters.csv")["nll"].notna().sum() == 4 * len(MODELS)


@pytest.mark.slow
def test_a_refit_stores_its_settings_and_a_token_reads_until_it_is_revoked(lab):
    study = lab.new_study()
    [session] = lab.invite(study)
    pi, path = staff_client(lab, "pi", study), f"/studies/{study.id}"
    token = pi.post(f"{path}/downloads/tokens", data={"label": "R"}).json()["token"]
    script = stranger(lab)
    script.headers["Authorization"] = f"Bearer {token}"
    assert table(script.get("/api/tables/parameters.csv")).empty
    lab.play([session])
    assert "at least one model" in pi.post(f"{path}/settings/fitting").json()["message"]
    pi.post(
        f"{path}/settings/fitting", data={"model": ["wm", "rlwmi"], "min_rt_ms": 150, "seed": 3}
    )
    eventually(lambda: [f for f in lab.rows(SessionFit, session_id=session.id) if f.settings.seed])
    assert table(script.get("/api/tables/parameters.csv"))["model"].tolist() == ["wm", "rlwmi"]
    assert len(table(script.get("/api/tables/trials.csv"))) == 72

    revoke = pi.get(f"{path}/downloads").text.split("/revoke")[0].rpartition('"')[2]
    pi.post(f"{revoke}/revoke").raise_for_status()
    assert script.get("/api/study").status_code == 401


def test_someone_who_begins_learning_during_an_analysis_is_not_in_it(sqlite_lab):
    lab = sqlite_lab
    study = lab.new_study()
    wire = Wire(lab.link(*lab.invite(study)))
    wire.send(wire.welcome())
    data = StudyData(lab.database, study.id)
    wire.send(wire.trials(8))
    assert pd.concat(data.trials()).empty
    assert len(pd.concat(StudyData(lab.database, study.id).trials())) == 8


@pytest.mark.slow
def test_many_scripts_at_once_do_not_lock_participants_out(sqlite_lab):
    lab = sqlite_lab
    study = lab.new_study()
    made = staff_client(lab).post(f"/studies/{study.id}/downloads/tokens", data={"label": "R"})
    script = stranger(lab)
    script.headers["Authorization"] = f"Bearer {made.json()['token']}"

    def read_then_begin(session):
        return script.get("/api/study").is_success and script.post(f"/p/{session.token}/begin")

    with ThreadPoolExecutor(70) as threads:
        answers = list(threads.map(read_then_begin, lab.invite(study, 140)))
    assert all(answer and answer.is_success for answer in answers)
