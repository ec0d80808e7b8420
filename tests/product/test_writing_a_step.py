"""Does what docs/writing-a-step.md says to a copy of the source, and takes part."""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import expect

from rlwm_lab.tables.labbook import Entry
from tests.support import manual
from tests.support.data import ROOT
from tests.support.participant import TINY, Participant
from tests.support.staff import staff_client

ADD_TO_THE_STUDY = """
from rlwm_lab.domain.steps import Rest
from rlwm_lab.settings import load_settings
from rlwm_lab.store.database import Database
from rlwm_lab.tables.studies import Study

with Database(load_settings()).write() as db:
    study = db.get_one(Study, 1)
    first, *others = study.procedure.steps
    steps = (first, Rest(seconds=1), *others)
    study.procedure = study.procedure.model_copy(update={"steps": steps})
"""


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_the_guide_s_step_runs_in_a_session(new_lab, new_page, tmp_path):
    code = dict(manual.code_blocks(ROOT / "docs" / "writing-a-step.md"))
    app, frontend = (shutil.copytree(ROOT / name, tmp_path / name) for name in ("app", "frontend"))
    steps, pages = app / "rlwm_lab/domain/steps", frontend / "rlwm_frontend/static/task/steps"
    (steps / "rest.py").write_text(code["python"], "utf-8")
    replace(steps / "__init__.py", "\nKinds = ", "\nfrom .rest import Rest\nKinds = Rest | ")
    (pages / "rest.js").write_text(code["js"], "utf-8")
    listed = "export const STEPS = {"
    replace(pages / "index.js", listed, f'import {{ step as rest }} from "./rest.js";{listed}rest,')
    for texts in frontend.glob("rlwm_frontend/translations/*.po"):
        texts.write_text(f"{texts.read_text('utf-8')}\n{code['po']}", "utf-8")

    lab = new_lab(worker=False)
    lab.env["PYTHONPATH"] = os.pathsep.join(map(str, [app, frontend, ROOT / "analysis"]))
    study = lab.start().new_study(TINY)
    [session], staff = lab.invite(study), staff_client(lab)
    assert "A rest of a set length" in staff.get(f"/studies/{study.id}/settings/steps").text
    subprocess.run([sys.executable, "-c", ADD_TO_THE_STUDY], env=lab.env, check=True)

    person = Participant(new_page(), lab.link(session))
    person.play("rest")
    expect(person.page.get_by_text("A short rest")).to_be_visible()
    person.play()
    assert lab.rows(Entry, session_id=session.id, kind="step_finished", detail="rest")
