"""Every public function says, as numpydoc has it, what it takes and gives, with an example."""

import doctest
import inspect
import pkgutil

import pytest
from numpydoc.validate import validate

import rlwm

# Cross-references are the manual's, and a summary starts on the first line.
NOT_ASKED = {"ES01", "SA01", "GL01", "GL02", "SS02", "SS05", "PR06", "PR08", "RT04"}
EXPORTED = [
    getattr(package, name)
    for package in (rlwm, rlwm.models, rlwm.eeg, rlwm.exports)
    for name in package.__all__
]
IN_THE_MANUAL = [
    rlwm.checks.history.with_history,
    rlwm.checks.quality.quality,
    rlwm.checks.regressions.regressions,
    rlwm.design.load_design,
    rlwm.plan.draw_plan,
    rlwm.reading.read_files,
    rlwm.reading.read_table,
]
FUNCTIONS = filter(inspect.isfunction, [*EXPORTED, *IN_THE_MANUAL])
NAMES = sorted({f"{function.__module__}:{function.__name__}" for function in FUNCTIONS})


@pytest.mark.parametrize("name", NAMES)
def test_a_public_function_has_a_whole_docstring(name):
    assert [
        error for error in validate(name.replace(":", "."))["errors"] if error[0] not in NOT_ASKED
    ] == []


@pytest.mark.parametrize("name", NAMES)
def test_its_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = pkgutil.resolve_name(name).__doc__
    example = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
