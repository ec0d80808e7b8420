import shutil

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import Estimate
from tests.support.data import ROOT
from tests.support.downloads import Downloads
from tests.support.waiting import eventually

RAISING = """from rlwm import Parameter, own_model

@own_model(rate=Parameter("A rate"))
def raising(trials, parameters):
    raise ValueError("not today")
"""


def test_an_installed_model_leads_a_study_and_a_faulty_one_fails_only_its_own(new_lab):
    lab = new_lab()
    lab.env["RLWM_POPULATION_ON_DEMAND"] = "false"
    lab.start().settings.models.mkdir()
    example = shutil.copy(ROOT / "examples" / "two_rates.py", lab.settings.models / "two_rates.py")
    (lab.settings.models / "raising.py").write_text(RAISING)
    (lab.settings.models / "typo.py").write_text("def (")
    sound, faulty = lab.new_study(), lab.new_study()
    downloads = Downloads(lab, sound)
    pi, path = downloads.pi, downloads.path
    page = pi.get(f"{path}/settings/fitting").text
    assert 'value="two_rates+rt"' in page
    assert "typo.py cannot be used" in page
    refusal = pi.post(f"{path}/settings/fitting", data={"model": str(example)})
    assert "There is no model" in refusal.json()["message"]

    models = {"model": ["two_rates", "classic", "classic+rt"]}
    pi.post(f"{path}/settings/fitting", data=models).raise_for_status()
    plan = {"primary_model": "two_rates", "outcome": "loss_rate"}
    pi.post(f"{path}/settings/plan", data=plan).raise_for_status()
    assert "two_rates" in pi.get(f"{path}/settings/plan/draft").raise_for_status().text
    assert "Learning rate after bad" in pi.get(f"{path}/settings/plan").text
    assert pi.post(f"{path}/settings/fitting", data={"model": "wm"}).status_code == 422
    other = Downloads(lab, faulty)
    other.pi.post(f"{other.path}/settings/fitting", data={"model": "raising"}).raise_for_status()
    [session], [doomed] = lab.invite(sound), lab.invite(faulty)
    lab.play([doomed, session])

    [failed] = eventually(lambda: lab.rows(Job, session_id=doomed.id, state="failed"), 200)
    assert "raising" in failed.error
    assert "not today" in failed.error
    [row] = downloads.table("summary").to_dict("records")
    assert row["loss_rate_low"] < row["loss_rate"] < row["loss_rate_high"]
    codes = downloads.table("parameters").set_index("model")["code"]
    assert codes["two_rates"].startswith("two_rates.py sha256:")
    fits = pi.get(f"/sessions/{session.id}/fits").text
    assert "Estimates of two_rates" in fits
    assert "From the population fit of run" in fits
    assert "Model of choices+rt" in fits
    assert fits.count('<td class="number">0.0</td>') == 2

    [later] = lab.invite(sound)
    lab.play([later])
    [estimate] = eventually(lambda: lab.rows(Estimate, session_id=later.id), 200)
    assert estimate.basis != "prior"
