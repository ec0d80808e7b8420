"""Imports, uploads, edits, exclusions, amendments, erasures, restores and failures in any order.

    python dev.py benchmark any_order [--studies 60] [--steps 30] [--seed 0] [--put-back FAULT]

After each step, the pages' counts and the downloads are compared with a dictionary of the truth.
With --put-back, a fault of release 0.2.0 is brought back, and the run is expected to find it.
"""

import argparse
import sys
import time
import traceback
from contextlib import nullcontext

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import invariant, run_state_machine_as_test

from tests.support.study_machine import StudyMachine, put_back

FAULTS = ("codes before labels", "rules in some places")


class Counting(StudyMachine):
    n_studies = n_steps = 0

    def __init__(self) -> None:
        super().__init__()
        Counting.n_studies += 1

    @invariant()
    def count(self) -> None:
        Counting.n_steps += 1

    def teardown(self) -> None:
        if isinstance(error := sys.exception(), AssertionError):
            check = traceback.extract_tb(error.__traceback__)[-1]
            print(f"Disagreed after {Counting.n_steps} steps, in {check.name}: {check.line}")
        super().teardown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"studies": 60, "steps": 30, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--put-back", choices=FAULTS)
    options = parser.parse_args()
    effort = settings(
        max_examples=options.studies,
        stateful_step_count=options.steps,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    began = time.monotonic()
    try:
        with put_back(options.put_back) if options.put_back else nullcontext():
            run_state_machine_as_test(seed(options.seed)(Counting), settings=effort)
    finally:
        took_s = time.monotonic() - began
        print(f"{Counting.n_studies} studies and {Counting.n_steps} steps in {took_s:.0f} s")
    print("Nothing disagreed with the truth.")


if __name__ == "__main__":
    main()
