"""A guardian's consent, a child's assent and each trial's device, from the wire to the export."""

import pandas as pd
import pytest

import rlwm
from rlwm.design import PRESETS
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.services.studies import rules
from rlwm_lab.tables.studies import Study
from tests.support.participant import TINY
from tests.support.staff import staff_client
from tests.support.wire import Wire

FOR_CHILDREN = TINY.changed(for_children=True, responses="touch")


def agree(wire, agreement, version=1):
    record = wire.record("consent", agreement=agreement, version=version, agreed=True)
    return [refusal["reason"] for refusal in wire.send([record])["refused"]]


def test_only_the_childrens_preset_is_for_children_and_every_preset_has_keys():
    assert [name for name, design in PRESETS.items() if design.for_children] == ["master2020"]
    assert {design.responses for design in PRESETS.values()} == {"keys"}


def test_a_child_counts_only_after_both_have_agreed_to_the_texts_in_force(lab):
    study = lab.new_study(FOR_CHILDREN)
    [session] = lab.invite(study)
    wire = Wire(lab.link(session))
    assert "needs guardian_consent and assent" in agree(wire, "consent")[0]
    assert agree(wire, "assent") == ["the guardian has not consented"]
    assert agree(wire, "guardian_consent") == []
    assert wire.send([wire.record("step_done", step=0)])["refused"]
    assert not StudyData(lab.database, study.id).rows

    with lab.database.write() as db:
        rules.reword(db, db.get(Study, study.id), "en", {"assent": "Shall we play?"}, by="PI")
    assert "not in force" in agree(wire, "assent")[0]
    assert agree(wire, "assent", version=2) == []
    [row] = [session.row for session in StudyData(lab.database, study.id).rows]
    assert (row["guardian_consent_version"], row["assent_version"]) == (1, 2)
    page = staff_client(lab).get(f"/studies/{study.id}/settings/texts").text
    assert 'Child’s assent <span class="badge">Version 2' in page
    assert page.count("1 agreed to it") == 2


def test_a_default_study_shows_no_text_for_tablets_or_children(idle_lab):
    study = idle_lab.new_study()
    page = staff_client(idle_lab).get(f"/studies/{study.id}/settings/texts").text
    assert "text:instructions" in page
    assert [word for word in ("touch.", "either.", "child.", "assent") if word in page] == []


@pytest.mark.slow
def test_the_device_of_a_bot_on_a_tablet_is_exported_and_read_back(idle_lab, tmp_path):
    study = idle_lab.new_study(FOR_CHILDREN)
    idle_lab.play(idle_lab.invite(study))
    data = StudyData(idle_lab.database, study.id)
    assert set(pd.concat(data.table("go_no_go"))["device"]) == {"touch"}
    trials = pd.concat(data.trials())
    trials.to_csv(tmp_path / "trials.csv", index=False)
    assert set(rlwm.read_trials(tmp_path / "trials.csv")["device"]) == {"touch"}

    trials.assign(device="a laptop").to_csv(tmp_path / "other.csv", index=False)
    other = rlwm.read_trials(tmp_path / "other.csv")
    assert "device" not in other
    assert set(other["file_device"]) == {"a laptop"}
