"""Every public function says, as numpydoc has it, what each parameter is and what it gives."""

import inspect

import pytest
from numpydoc.validate import validate

import rlwm

# Examples and cross-references are the manual's, and a summary starts on the first line.
NOT_ASKED = {"ES01", "EX01", "SA01", "GL01", "GL02", "SS02", "SS05", "PR06", "PR08", "RT04"}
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


@pytest.mark.parametrize("name", sorted({f"{one.__module__}.{one.__name__}" for one in FUNCTIONS}))
def test_a_public_function_has_a_whole_docstring(name):
    assert [error for error in validate(name)["errors"] if error[0] not in NOT_ASKED] == []
