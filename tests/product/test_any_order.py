"""Whatever staff do, in whatever order, every count and download is true."""

from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.support.study_machine import StudyMachine


def test_a_study_agrees_with_a_dictionary_of_the_truth():
    brief = settings(
        max_examples=5,
        stateful_step_count=14,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(StudyMachine, settings=brief)
