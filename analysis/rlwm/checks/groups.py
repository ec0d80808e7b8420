"""Comparison of labelled groups on each per-person measure."""

import numpy as np
import pandas as pd
from scipy import stats

_TEST = ["f", "df_between", "df_within", "p"]
_DIFFERENCE = [
    f"{name}{end}" for name in ("hedges_g", "difference") for end in ("", "_low", "_high")
]


def compare_groups(measures: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """One row for each measure (a column of `measures`) and group, with that measure's test.

    Both arguments are indexed by person. The test is Welch's ANOVA, which for two groups is
    his t-test, among the groups of two or more people. `p_holm` corrects it for all the measures.
    With two groups, `difference` and `hedges_g` are the second less the first, in alphabetical
    order. Intervals are 95%.
    """
    rows = []
    for measure in measures:
        values = measures[measure].dropna().astype(float)
        samples = dict(list(values.groupby(groups.reindex(values.index))))
        test = _welch([sample for sample in samples.values() if len(sample) > 1])
        is_pair = len(samples) == 2 and test[3] >= 0
        effect = _difference(test[2], *samples.values()) if is_pair else [np.nan] * len(_DIFFERENCE)
        for group, sample in samples.items():
            rows.append((measure, group, len(sample), sample.mean(), sample.std(), *test, *effect))
    table = pd.DataFrame(
        rows, columns=["measure", "group", "n", "mean", "sd", *_TEST, *_DIFFERENCE]
    )
    n, sd = table["n"].to_numpy(float), table["sd"].to_numpy(float)
    margin = sd / np.sqrt(n) * stats.t.ppf(0.975, n - 1)
    p = table.groupby("measure")["p"].first().dropna().sort_values()
    holm = (p * np.arange(len(p), 0, -1)).cummax().clip(upper=1)
    table.insert(10, "p_holm", table["measure"].map(holm))
    return table.assign(mean_low=table["mean"] - margin, mean_high=table["mean"] + margin)


def _welch(samples: list[pd.Series]) -> tuple[float, float, float, float]:
    k = len(samples)
    if k < 2 or any(sample.std() < 1e-9 for sample in samples):
        return (np.nan,) * 4
    result = stats.f_oneway(*samples, equal_var=False)
    # scipy does not give the degrees of freedom, which a paper must report.
    n = np.array([len(sample) for sample in samples])
    weights = n / np.array([sample.var() for sample in samples])
    within = (k**2 - 1) / (3 * ((1 - weights / weights.sum()) ** 2 / (n - 1)).sum())
    return float(result.statistic), k - 1, within, float(result.pvalue)


def _difference(welch_df: float, first: pd.Series, second: pd.Series) -> list[float]:
    """Hedges' g and the plain difference, each followed by its interval."""
    a, b = len(first), len(second)
    pooled = ((a - 1) * first.var() + (b - 1) * second.var()) / (a + b - 2)
    scale = (1 - 3 / (4 * (a + b - 2) - 1)) / np.sqrt(pooled)
    difference = second.mean() - first.mean()
    variance = first.var() / a + second.var() / b
    g = difference * scale
    # The second part is what the SD's own error adds.
    g_variance = variance * scale**2 + g**2 / (2 * (a + b))
    t = stats.t.ppf(0.975, welch_df) * np.array([0, -1, 1])
    return [*(g + t * np.sqrt(g_variance)), *(difference + t * np.sqrt(variance))]
