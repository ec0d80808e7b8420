"""Published effects, each estimated within every session and then tested across people."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from rlwm.checks.history import Flags, Floats, floats

ALPHA = 0.05
PUBLISHED_SIGNS = {
    ("correct", "set_size"): -1,
    ("correct", "delay"): -1,
    ("correct", "previous_correct"): 1,
    ("correct", "block"): 1,
    ("log_rt", "set_size"): 1,
    ("log_rt", "delay"): 1,
    ("log_rt", "previous_correct"): -1,
    ("log_rt", "block"): -1,
    ("retention_loss", "set_size"): -1,
    ("error_avoidance", "set_size"): -1,
}
_COLUMNS = ["outcome", "term", "estimate", "low", "high", "p", "n", "verdict"]

Slopes = dict[tuple[str, str], pd.Series]
"""Each session's slope, indexed by participant, by outcome and term."""


def trial_slopes(history: pd.DataFrame) -> Slopes:
    """The slopes of accuracy and of log RT in `with_history(trials)`, with like compared to like.

    The delay since the last right answer grows with errors, so that even a learner who never
    forgets seems to suffer from it. Set size and delay therefore use only trials whose previous
    showing was right, among those with the same numbers of earlier right and wrong answers.
    """
    session = history["participant"].cat.codes.to_numpy()
    size, block, n_right = (
        floats(history[name]) for name in ("set_size", "block", "previous_correct")
    )
    delay = np.log2(floats(history["delay"]))
    after_right = floats(history.groupby("item")["correct"].shift()) == 1
    anywhere = np.ones(len(history), bool)
    designs = {
        "set_size": (after_right, [size, delay, block], ["iteration", "previous_correct"]),
        "delay": (after_right, [delay, block], ["set_size", "iteration", "previous_correct"]),
        "previous_correct": (anywhere, [n_right, block], ["set_size"]),
        "block": (anywhere, [block], ["set_size", "iteration"]),
    }
    outcomes = {
        "correct": floats(history["correct"]),
        "log_rt": np.log(floats(history["rt_ms"].mask(history["rt_outlier"]))),
    }
    alike = ["participant", *history.columns.intersection(["condition"])]
    labels, slopes = history["participant"].cat.categories, {}
    for term, (rows, predictors, constant) in designs.items():
        cell = history.groupby([*alike, *constant], dropna=False).ngroup().to_numpy()
        for outcome, values in outcomes.items():
            used = rows & ~np.isnan(values)
            found = _first_weight(session, cell, used, values, predictors, len(labels))
            slopes[outcome, term] = pd.Series(found, labels)
    return slopes


def set_size_slopes(table: pd.DataFrame, outcome: str) -> Slopes:
    """The slope of a measure that has a row for each participant and set size."""
    session, labels = pd.factorize(table["participant"])
    values, size = floats(table[outcome]), floats(table["set_size"])
    found = _first_weight(session, session, ~np.isnan(values), values, [size], len(labels))
    return {(outcome, "set_size"): pd.Series(found, labels)}


def _first_weight(
    session: np.ndarray,
    cell: np.ndarray,
    used: Flags,
    values: Floats,
    predictors: Sequence[Floats],
    n_sessions: int,
) -> Floats:
    """Least squares within each session, with an intercept for each cell."""
    session, cell = session[used], cell[used]
    sizes = np.maximum(np.bincount(cell), 1)
    columns = [column[used] for column in (*predictors, values)]
    columns = [column - (np.bincount(cell, column) / sizes)[cell] for column in columns]
    products = np.array(
        [[np.bincount(session, a * b, n_sessions) for b in columns] for a in columns], float
    ).T
    others = slice(1, len(predictors))
    inverse = np.linalg.pinv(products[:, others, others], rtol=1e-10, hermitian=True)
    left = products - products[:, :, others] @ inverse @ products[:, others]
    return np.asarray(left[:, 0, -1] / np.where(left[:, 0, 0] > 1e-6, left[:, 0, 0], np.nan))


def replication(slopes: Slopes, persons: pd.Series) -> pd.DataFrame:
    """A t-test of each slope across the people of `persons`, which is indexed by participant.

    A person's visits are averaged. An effect that nobody's data can show has no row.
    """
    rows = []
    for key, sign in PUBLISHED_SIGNS.items():
        values = slopes[key].reindex(persons.index).groupby(persons).mean().dropna()
        if n := len(values):
            mean, se = values.mean(), values.std() / np.sqrt(n)
            se = se if se > 1e-12 else np.nan
            p, margin = 2 * stdtr(n - 1, -abs(mean / se)), se * stdtrit(n - 1, 1 - ALPHA / 2)
            verdict = "replicated" if mean * sign > 0 else "opposite"
            rows.append(
                (
                    *key,
                    mean,
                    mean - margin,
                    mean + margin,
                    p,
                    n,
                    verdict if p < ALPHA else "unclear",
                )
            )
    return pd.DataFrame(rows, columns=_COLUMNS)
