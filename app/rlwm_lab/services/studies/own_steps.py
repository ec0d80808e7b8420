"""The lab's own steps: folders that the administrator has put in `RLWM_STEPS_FOLDER`.

The web process only reads their files. Their Python runs in jobs, which can be killed, and in bots.
"""

import ast
import hashlib
import runpy
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy import select

from rlwm.common.parsing import parse_file, parse_toml
from rlwm.errors import InputError
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.records import first_problem
from rlwm_lab.domain.steps import STEPS, Own
from rlwm_lab.domain.steps.own import Definition
from rlwm_lab.errors import NotFound
from rlwm_lab.services.jobs import queue
from rlwm_lab.store.database import Db
from rlwm_lab.tables.own_steps import OwnScores
from rlwm_lab.tables.sessions import IN_DATA, Session
from rlwm_lab.tables.studies import Study

MAX_DEFINITION_BYTES = 200_000
SERVED = (".js", ".png", ".jpg", ".webp", ".svg", ".mp3", ".wav")


@dataclass(frozen=True)
class Installed:
    """Each step with its default settings, and what is wrong with the other folders."""

    steps: dict[str, Own] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def installed(root: Path) -> Installed:
    found = Installed()
    for folder in sorted(root.glob("[!._]*/")):
        try:
            found.steps[folder.name] = load(root, folder.name)
        except InputError as error:
            found.problems.append(str(error))
    return found


def load(root: Path, name: str) -> Own:
    try:
        return _load(root / name)
    except ValidationError as error:
        problem = first_problem(error)
    except SyntaxError as error:
        problem = f"step.py, line {error.lineno}: {error.msg}"
    except OSError as error:
        problem = f"{Path(error.filename).name}: {error.strerror}"
    except InputError as error:
        problem = str(error)
    raise InputError(f"The step {name} cannot be used. {problem}.")


def _load(folder: Path) -> Own:
    if not folder.is_dir():
        raise InputError("Its folder is not on this server")
    if folder.name in (*STEPS, "own"):
        raise InputError("A built-in step has that name, so rename its folder")
    fields = parse_file(folder / "step.toml", parse_toml, MAX_DEFINITION_BYTES)
    source = (folder / "step.py").read_bytes()
    (folder / "page.js").stat()
    definition = Definition.model_validate(fields | {"code": hashlib.sha256(source).hexdigest()})
    defined = {node.name for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    if lacking := ({"play", "scores"} if definition.scores else {"play"}) - defined:
        raise InputError(f"step.py has no function {min(lacking)}")
    defaults = {name: setting.default for name, setting in definition.settings.items()}
    (step := Own(folder=folder.name, definition=definition, settings=defaults)).check()
    return step


def problems(root: Path, procedure: Procedure) -> list[str]:
    """Why a session of this procedure could not run its own steps as the study has saved them."""
    found = []
    for step in procedure.own_steps:
        try:
            present = load(root, step.folder).definition
        except InputError as error:
            found.append(str(error))
            continue
        saved = step.definition
        if present.columns != saved.columns or present.settings.keys() != saved.settings.keys():
            found.append(
                f"The step {step.folder} has been changed since the study chose it. "
                "A PI must save Settings → Steps and questions again."
            )
    return found


def served_file(root: Path, name: str, file: str) -> Path:
    """Only what a page can use, and nothing from outside the step's folder."""
    for folder in root.glob("[!._]*/"):
        for path in folder.iterdir() if folder.name == name else ():
            if path.name == file and path.suffix in SERVED and path.is_file():
                return path
    raise NotFound(f"The step {name:.40} has no file {file:.60}.")


def call(
    root: Path, name: str, function: str, *arguments: object, then: Callable[[Any], Any]
) -> Any:
    """Run a function of `step.py`. `then` takes what it gives, and may raise for that too."""
    load(root, name)
    try:
        return then(runpy.run_path(str(root / name / "step.py"))[function](*arguments))
    except (Exception, SystemExit) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else repr(error)
        raise InputError(f"In the step {name}, {function} has failed: {cause:.300}") from error


def score_again(db: Db, study: Study) -> None:
    """Queue the sessions whose scores are by other code than the study has now."""
    for step in study.procedure.own_steps:
        outdated = select(Session.id).join(OwnScores).where(Session.study_id == study.id, IN_DATA)
        outdated = outdated.where(
            OwnScores.step == step.folder, OwnScores.code != step.definition.code
        )
        for session_id in db.scalars(outdated).all():
            queue.enqueue(db, queue.SCORE_STEPS, study.id, session_id)
