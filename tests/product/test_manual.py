"""The manual is true: its links lead somewhere, and its examples run."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from click.testing import CliRunner

import rlwm
from rlwm.eeg import trial_regressors
from rlwm.settings import AnalysisSettings
from rlwm_lab.cli import main
from rlwm_lab.domain.preview import Choices
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.studies.rules import create_study
from rlwm_lab.services.uploads.choices import ReadingChoices
from rlwm_lab.services.uploads.taking import take
from rlwm_lab.settings import load_settings
from rlwm_lab.store.migrate import open_database
from tests.analysis.eeg.support import epochs_by_person, reads_metadata
from tests.support import manual
from tests.support.data import DATA, ROOT
from tests.support.lab import RLWM

OWN_MODEL = ROOT / "examples" / "two_rates.py"
NEED_A_SERVER = {"serve", "worker", "demo", "bots", "status"}
NEED_AN_INSTALLATION = {"backup", "export", "invite", "user"}
DESIGN = rlwm.PRESETS["short"].changed(presentations=9)
# Added to a documented command, to keep it quick.
SMALLER = {
    "recover": ["--participants", "5"],
    "analyze": ["--model", "classic", "--primary-model", "classic"],
}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def examples(page):
    """In the page's order: Python as text, and commands as lists of arguments."""
    for language, code in manual.code_blocks(page):
        if language == "python":
            yield code
        else:
            yield from (line for line in manual.command_lines(code) if line[0] not in NEED_A_SERVER)


def test_the_page_on_commands_equals_the_command_line():
    written = manual.COMMANDS_PAGE.read_text("utf-8").partition(manual.MARK)[2]
    assert written == manual.command_reference(), manual.__doc__


@each(manual.PAGES)
def test_links_lead_to_a_file_and_its_heading(page):
    def resolves(url):
        target = page.parent / unquote(url.path) if url.path else page
        return target.exists() and (not url.fragment or url.fragment in manual.anchors(target))

    relative = (url for url in map(urlsplit, manual.links(page)) if not url.scheme)
    assert [url.geturl() for url in relative if not resolves(url)] == []


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        linked = {(page.parent / urlsplit(url).path).resolve() for url in manual.links(page)}
        reached += linked.intersection(manual.PAGES).difference(reached)
    assert set((ROOT / "docs").rglob("*.md")) <= set(reached)


@each(manual.PAGES)
def test_commands_parse(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(OWN_MODEL, tmp_path)
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: Path(value))
    for _, code in manual.code_blocks(page):
        for arguments in manual.command_lines(code):
            command = main
            while isinstance(command, click.Group):
                command = command.commands[arguments.pop(0)]
            command.make_context(command.name, arguments)


def test_the_own_model_on_its_page_is_the_example_file():
    _, shown = manual.code_blocks(ROOT / "docs" / "own-model.md")[0]
    assert OWN_MODEL.read_text("utf-8").endswith(shown)


def test_benchmarks_are_named_as_they_are_run():
    text = "".join(page.read_text("utf-8") for page in manual.PAGES)
    named = set(re.findall(r"python dev\.py benchmark ([a-z_]+)", text))
    assert named
    assert named <= {path.stem for path in (ROOT / "benchmarks").glob("*.py")}
    assert not re.findall(r"python (?:-m )?benchmarks\S+", text)


def test_names_in_the_library_need_only_a_bare_import():
    text = "".join(page.read_text("utf-8") for page in manual.PAGES)
    names = set(re.findall(r"`(rlwm(?:\.\w+)+)[`(]", text)) - {"rlwm.db"}
    assert "rlwm.models.validation_runs" in names
    subprocess.run([sys.executable, "-c", "; ".join(["import rlwm", *names])], check=True)


@pytest.fixture(scope="module")
def lab_folder(tmp_path_factory):
    """The files and the installation that the manual's examples speak of."""
    folder = tmp_path_factory.mktemp("manual")
    trials = rlwm.simulate("rlwmi", design=DESIGN, n_participants=3)
    trials["participant"] = trials["participant"].map({"1": "P01", "2": "P02", "3": "P07"})
    onset_s = 3.0 * trials.groupby("participant").cumcount()
    trials = trials.assign(rt_ms=500.0 + trials.index * 37 % 300, feedback_delay_ms=0)
    trials.assign(client_time_ms=1000 * onset_s).to_csv(folder / "trials.csv", index=False)
    scans = trials.assign(cue_time=onset_s, outcome_time=onset_s + 1)
    scans.to_csv(folder / "scans.csv", index=False)
    shutil.copy(DATA / "layouts" / "jspsych_participant_2.csv", folder)
    shutil.copy(OWN_MODEL, folder)

    (folder / "export").mkdir()
    shutil.copy(folder / "trials.csv", folder / "export")
    (folder / "export" / "settings.toml").write_text(AnalysisSettings().to_toml(), "utf-8")

    (folder / "eeg").mkdir()
    regressors = trial_regressors(trials)
    for lock in ("stimulus", "feedback"):
        for person, epochs in epochs_by_person(regressors, lock=lock).items():
            epochs.save(folder / "eeg" / f"{person}-{lock}-epo.fif")
    return folder


def install_a_pilot():
    with closing(open_database(settings := load_settings())) as database:
        queue.create_tables(database)
        with database.write() as db:
            study = create_study(db, "Pilot", DESIGN)
        files = [("trials.csv", Path("trials.csv").read_bytes())]
        choices = ReadingChoices(keep_labels=True), Choices(store=True)
        assert isinstance(
            take(Installation(settings, database), files, study.id, *choices, "PI"), str
        )


@reads_metadata
@each([page for page in manual.PAGES if page.parent.name != "benchmarks" and any(examples(page))])
def test_examples_run(page, lab_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(lab_folder, tmp_path / "lab"))
    for name in [name for name in os.environ if name.startswith("RLWM_")]:
        monkeypatch.delenv(name)
    commands = {example[0] for example in examples(page) if isinstance(example, list)}
    if commands & NEED_AN_INSTALLATION and "study" not in commands:
        install_a_pilot()
    names = {"rlwm": rlwm}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        elif example[0] == "export":  # it starts a worker, which needs a process of its own
            subprocess.run([*RLWM, *example], check=True)
        else:
            arguments = example + SMALLER.get(example[0], [])
            result = CliRunner().invoke(main, arguments, "y\n", catch_exceptions=False)
            assert result.exit_code == 0, f"rlwm {' '.join(example)}\n{result.output}"
