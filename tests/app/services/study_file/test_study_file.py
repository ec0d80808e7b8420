import contextlib
import io
import json
import zipfile

import pytest
from click.testing import CliRunner
from PIL import Image

from rlwm.analysis_plan import AnalysisPlan
from rlwm.errors import InputError
from rlwm_lab.cli import main
from rlwm_lab.services.pictures import images, library
from rlwm_lab.services.studies import plans
from rlwm_lab.services.study_file import archive
from rlwm_lab.tables import Table
from rlwm_lab.tables.studies import Person, Study
from tests.support.participant import TINY
from tests.support.questionnaire import post_questionnaire
from tests.support.staff import staff_client

# Of the tables that hang on a study, those that are in its file, and those that must not be.
IN_FILE = {"variables", "analysis_plans", "fitting", "pictures", "study_alerts"}
OF_ONE_SERVER = {"api_tokens", "memberships", "one_time_links", "open_links", "rehearsals"}
# An imported study must not begin to send mail, or to delete, before its PI has chosen that.
OF_ONE_SERVER |= {"study_mail", "retention_periods"}
OF_ITS_RUNNING = {"consent_texts", "settings_versions", "people", "sessions", "lab_book", "jobs"}
OF_ITS_RUNNING |= {"erasures", "uploads", "power_analyses"}
OF_ITS_RUNNING |= {"runs", "bonus_files"}


def picture(shade):
    Image.new("L", (8, 8), shade).save(out := io.BytesIO(), "PNG")
    return out.getvalue()


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(files, folder=""):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(folder + name, content)
    return out.getvalue()


@pytest.fixture(scope="module")
def exported(sqlite_lab):
    """A study in which everything has been set, and which somebody has done."""
    pi = staff_client(sqlite_lab)
    made = pi.post("/studies", data={"name": "To replicate", "preset": "short"})
    path = made.json()["location"]
    [study] = sqlite_lab.rows(Study, id=int(path.rpartition("/")[2]))
    post_questionnaire(pi, study).raise_for_status()
    for page, form in {
        "steps/visits": {"earliest_days": 3, "latest_days": 5},
        "steps/arms": {"arms": "verum, sham", "is_hidden": "on"},
        "texts": {"language": "es", "text:consent": "Sí", "text:question_mood.title": "Semana"},
        "texts/erasure": {"reviews_erasures": "on"},
        "alerts": {"idle_s": 77, "on": "idle"},
        "fitting": {"model": "rlwm", "seed": 5},
        "recruitment": {
            "platform": "prolific",
            "places": 3,
            "completion_url": "https://example.org/?cc=SECRET",
        },
    }.items():
        pi.post(f"{path}/settings/{page}", data=form).raise_for_status()
    with sqlite_lab.database.write() as db:
        own = [
            library.Upload("greys", f"{n}.png", images.prepare("", picture(40 * n)))
            for n in range(6)
        ]
        (row := db.get(Study, study.id)).picture_source, row.design = "both", TINY
        library.add(db, row, own)
        plans.save(db, row, AnalysisPlan(terms=["arm:visit"], outcomes=["accuracy"]), by="PI")
    pi.post(f"{path}/people", data={"name": "Somebody Secret"}).raise_for_status()
    return members(pi.get(f"{path}/study.zip").content)


@pytest.mark.slow
def test_another_server_gets_the_same_study_and_nothing_else(exported, lab):
    assert b"secret" not in exported["study.json"].lower()
    pi, name = staff_client(lab, "pi"), "A replication"
    files = {"file": ("study.zip", zipped(exported, "unpacked/"))}
    path = pi.post("/studies/import", data={"name": name}, files=files).json()["location"]
    assert (
        "already" in pi.post("/studies/import", data={"name": name}, files=files).json()["message"]
    )
    again = members(pi.get(f"{path}/study.zip").content)
    before, after = (json.loads(version["study.json"]) for version in (exported, again))
    before["settings"]["procedure"]["consent_version"] = 1
    for version in (before, after):
        version["settings"]["alerts"]["switched_off"].sort()
    assert after == before | {"name": name}
    assert after["settings"]["analysis_plan"]["terms"] == ["arm:visit"]
    assert len(again) == 7
    assert again | {"study.json": b""} == exported | {"study.json": b""}

    [study] = lab.rows(Study, name=name)
    assert (study.procedure.allocation.arms, study.reviews_erasures) == (("verum", "sham"), True)
    assert not lab.rows(Person, study_id=study.id)


def test_every_table_and_column_of_a_study_is_in_its_file_or_is_meant_not_to_be():
    tables = {table.name for table in Table.metadata.sorted_tables if "study_id" in table.c}
    assert tables - OF_ONE_SERVER - OF_ITS_RUNNING == IN_FILE
    own = {"id", "name", "purpose", "parent_id", "people_numbered", "created_at"}
    columns = {setting.name for setting in archive.SETTINGS if not setting.write}
    assert set(Study.__table__.c.keys()) - own == columns


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("rlwm_study", 2, "does not know"),
        ("settings.later", {}, "does not know"),
        ("settings.design.presentations", 10**9, "design: presentations"),
        ("settings.procedure.steps", [{"kind": "learning"}], "Consent must be the first"),
        ("settings.procedure.steps", [], "needs the step"),
        ("settings.procedure.steps.2", {"kind": "outside", "url": "javascript:0"}, "link"),
        ("settings.procedure.texts.en.consent", "{nothing}", "no placeholder"),
        ("settings.procedure.texts.en.consent", "a\0b", "NUL"),
        ("settings.procedure.allocation.arms", ["=1+1", "b"], "must be a letter"),
        ("settings.procedure.repeats", [{"earliest_days": 1e300}], "days apart"),
        ("settings.alerts.switched_off", ["erasure_asked"], "cannot be switched off"),
        ("settings.fitting.models", ["mine.py"], "fitting"),
        ("pictures.0.file", "../elsewhere.webp", "is missing"),
        ("pictures.0.file", "study.json", "not a picture"),
        pytest.param("padding", [0] * 100_001, "too large", id="padding"),
    ],
)
def test_a_file_is_held_to_the_rules_of_the_forms(exported, place, value, cause):
    part = index = json.loads(exported["study.json"])
    *path, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in path:
        part = part[key]
    part[last] = value
    with pytest.raises(InputError, match=cause):
        archive.read("study.zip", zipped(exported | {"study.json": json.dumps(index)}))


def test_other_and_damaged_files_get_a_message(exported):
    whole = zipped(exported)
    for content, cause in [
        (b"a,b\n1,2", "not a study file"),
        (exported["study.json"], "is missing"),
        (whole[:-40], "damaged"),
        (zipped({"study.json": b" " * 20_000_000}), "too large"),
    ]:
        with pytest.raises(InputError, match=cause):
            archive.read("study.zip", content)
    for place in range(0, len(whole), len(whole) // 60):
        with contextlib.suppress(InputError):
            archive.read("study.zip", whole[:place] + b"\xff\xfe" + whole[place + 2 :])


def test_the_commands_copy_a_study(exported, sqlite_lab, new_lab, tmp_path):
    other, file = new_lab(), str(tmp_path / "study.zip")
    for lab, *words in ((sqlite_lab, "export", "To replicate"), (other, "import")):
        done = CliRunner().invoke(main, ["study", *words, file], env=lab.env)
        assert done.exit_code == 0, done.output
    assert other.rows(Study)[0].procedure.n_visits == 2
