"""Faults while bots and browsers play: is a trial lost or doubled, or a session not fitted once?

python dev.py benchmark soak [--postgres] [--faults 105] [--seed 1]
"""

import argparse

from tests.support.soak import soak

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    parser.add_argument("--faults", type=int, default=105)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    faults, findings = soak(arguments.postgres, arguments.faults, arguments.seed, n_browsers=2)
    print(f"{sum(faults.values())} faults: {faults}\n{findings}")
