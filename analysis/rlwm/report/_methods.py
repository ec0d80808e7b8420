"""A draft of a paper's methods, from the design, the settings and the data."""

from importlib.metadata import version

import pandas as pd

from rlwm.checks import rules
from rlwm.checks.regressions import PRIOR_SD
from rlwm.checks.validation import N_RUNS
from rlwm.design import Design
from rlwm.models.catalog import MODELS
from rlwm.report.wording import percent
from rlwm.results import Results
from rlwm.words import counted, listing

_LAYOUTS_LISTED = 6


def methods(analysis: Results) -> list[str]:
    """Paragraphs on the participants, the task, the checks and the models."""
    paragraphs = [_participants(analysis), *_tasks(analysis), _checks(analysis), _models(analysis)]
    return [" ".join(filter(None, sentences)) for sentences in paragraphs if sentences]


def _participants(analysis: Results) -> list[str]:
    began = analysis.inclusion[analysis.inclusion["n_trials"] > 0]
    analysed = analysis.included(analysis.quality)
    left_out = began["left_out"].value_counts()
    sentences = [f"We analysed {len(analysed):,} of {counted(len(began), 'participant')}."]
    if n := left_out.get("incomplete"):
        sentences.append(f"Of the rest, {n:,} did not finish the learning phase.")
    if n := left_out.get("excluded"):
        sentences.append(f"We excluded {n:,} [give the reasons].")
    if n := analysis.settings.n_erased:
        sentences.append(f"The data of {n:,} more had been erased.")
    if n := analysis.settings.n_declined:
        sentences.append(f"Another {n:,} declined consent.")
    sentences.append(
        f"Of those analysed, {analysed['meets_criterion'].sum():,} met the criterion of over "
        f"{rules.CRITERION_ACCURACY:.0%} accuracy on the last two presentations of each picture."
    )
    return sentences


def _span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


def _tasks(analysis: Results) -> list[list[str]]:
    """A paragraph for each design that someone who counts really had."""
    settings, everyone = analysis.settings, analysis.included(analysis.quality)["participant"]
    known = {who: one for who, one in settings.design_versions.items() if one in settings.designs}
    paragraphs = []
    for number, who in everyone.groupby(everyone.map(lambda who: known.get(who, "")), sort=False):
        design = settings.designs.get(str(number), settings.design)
        task = (
            _task(design) + _other_phases(design, analysis, who)
            if design
            else _task_as_seen(analysis, who)
        )
        name = f"Design version {number}" if number else "Other designs"
        paragraphs.append([f"{name} (n = {len(who):,})." * (len(who) < len(everyone)), *task])
    return paragraphs


def _task(design: Design) -> list[str]:
    sizes = design.set_sizes
    blocks = listing(
        f"{counted(sizes.count(n), 'block')} of set size {n}" for n in sorted({*sizes})
    )
    order = {
        "shuffle_middle": "in random order between a fixed first and last block",
        "shuffle_all": "in random order",
        "as_listed": "in a fixed order",
    }[design.block_order]
    most = design.max_presentations
    deadline = (
        f"for up to {design.deadline_ms:,} ms" if design.deadline_ms else "until the response"
    )
    lag = f"after {_span(*design.feedback_delay_ms)} ms " if design.feedback_delay_ms[1] else ""
    return [
        "In the reinforcement learning and working memory (RLWM) task, participants learned by "
        f"trial and error which of {design.n_actions} keys ({', '.join(design.keys)}) went with "
        f"each picture. There {'was' if len(sizes) == 1 else 'were'} {blocks}, {order}.",
        f"Each picture was presented {_span(design.presentations, most or design.presentations)} "
        f"times, for {_span(*design.learning_trials)} trials in all.",
        f"A block ended early once every picture had been answered correctly on "
        f"{design.stop_correct} of its last {design.stop_window} presentations." * bool(most),
        f"A fixation cross ({_span(*design.fixation_ms)} ms) preceded the picture, which stayed "
        f"{deadline}. Truthful feedback{', with a tone,' * design.feedback_tones} followed {lag}"
        f"for {_span(*design.feedback_ms)} ms.",
    ]


def _other_phases(design: Design, analysis: Results, who: pd.Series) -> list[str]:
    """A study's steps may leave out a phase that its design has, so the data decide."""
    sentences = []
    fewest, most = design.learning_trials
    if n := (~_of(who, analysis.quality)["n_trials"].between(fewest, most)).sum():
        sentences.append(
            f"[Check: the trials of {counted(n, 'participant')} do not fit this design.]"
        )
    if design.practice_trials:
        trials = _span(design.practice_min_trials or design.practice_trials, design.practice_trials)
        pictures = counted(design.practice_set_size, "other picture")
        sentences.append(f"Practice had {trials} trials with {pictures}.")
    if design.go_no_go_trials and len(_of(who, analysis.go_no_go_summary)):
        sentences.append(
            f"A go/no-go task had {design.go_no_go_trials} trials ({design.go_share:.0%} go), "
            f"with a shape for {design.go_no_go_stimulus_ms:,} ms and a response window of "
            f"{design.go_no_go_deadline_ms:,} ms."
        )
    if design.test_passes and len(_of(who, analysis.test_phase_summary)):
        blocks = "all blocks" + " but the first and last" * design.test_skips_first_and_last
        sentences.append(
            f"In an unannounced test phase, the pictures of {blocks} were each shown "
            f"{counted(design.test_passes, 'time')} without feedback."
        )
    return sentences


def _of(who: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["participant"].isin(who)]


def _blocks(counts: pd.DataFrame) -> str:
    """`counts` has a row for each participant, and a column for each set size."""
    return listing(
        f"{_span(n.min(), n.max())} block{'s' * int(n.max() > 1)} of set size {size}"
        for size, n in counts.items()
        if n.any()
    )


def _task_as_seen(analysis: Results, who: pd.Series) -> list[str]:
    curves = _of(who, analysis.learning_curves)
    first = curves[curves["iteration"] == 1]
    first = first.assign(n=-(-first["n_trials"] // first["set_size"]))
    counts = first.pivot_table("n", "participant", "set_size", "sum", fill_value=0)
    layouts = [alike for _, alike in counts.groupby(list(counts))]
    blocks = _blocks(counts)
    if 1 < len(layouts) <= _LAYOUTS_LISTED:
        blocks = "; or ".join(f"{_blocks(alike)} (n = {len(alike):,})" for alike in layouts)
    trials = _of(who, analysis.quality)["n_trials"]
    return [
        "In the reinforcement learning and working memory (RLWM) task, participants learned by "
        f"trial and error which key went with each picture, in {blocks}. A picture was presented "
        f"up to {counted(curves['iteration'].max(), 'time')}, for "
        f"{_span(trials.min(), trials.max())} trials in all.",
        "A test phase followed." * bool(len(_of(who, analysis.test_phase_summary))),
        "There was also a go/no-go task." * bool(len(_of(who, analysis.go_no_go_summary))),
        "[Describe the keys, pictures and timing.]",
    ]


def _checks(analysis: Results) -> list[str]:
    quality, table = analysis.included(analysis.quality), analysis.regressions
    answered = (quality["n_trials"] - quality["n_missed"]).sum()
    missed = percent(quality["n_missed"].sum() / quality["n_trials"].sum())
    sentences = [f"Missed trials ({missed}) were left out of curves, regressions and fits."]
    if analysis.has_rts:
        sentences.append(
            f"Response times (RTs) below {rules.FASTEST_RT_MS:.0f} ms or over "
            f"{rules.SLOWEST_RT_SDS} SD above the participant's mean "
            f"({percent(quality['n_rt_outliers'].sum() / answered)}) were left out of RT analyses."
        )
    pooled = table[(table["analysis"] == "pooled") & (table["term"] != "intercept")]
    outcomes = {"correct": "accuracy (logistic)", "log_rt": "log RT (linear)"}
    terms = {
        "set_size": "set size",
        "delay": "delay since the picture was last answered correctly",
        "previous_correct": "the number of previous correct answers to it",
        "block": "block number",
    }
    if len(pooled):
        sentences.append(
            f"Following Weydmann et al. (2023), we regressed "
            f"{listing(pooled['outcome'].map(outcomes).unique())}, over everyone's trials, on "
            f"z-scored {listing(pooled['term'].map(terms).unique())}, with and without trials "
            "whose Cook's distance exceeded 4/n."
        )
    if (table["p"].notna() & (table["analysis"] == "per_person")).any():
        sentences.append(
            "Following Collins & Frank (2018), we also regressed each participant's accuracy on "
            "set size, delay and previous correct answers (each as −1/x, z-scored) and their "
            f"pairwise products, with a normal prior of SD {PRIOR_SD} on each weight, and t-tested "
            "the weights across participants."
        )
    tested = analysis.group_comparison.dropna(subset="p")
    if len(tested):
        sentences.append("Groups were compared by Welch's test, with Holm's correction.")
        if alone := sorted({*tested["group"]} - {*tested.loc[tested["n"] > 1, "group"]}):
            sentences.append(f"Groups of one ({listing(alone)}) were left out of the test.")
    return sentences


def _models(analysis: Results) -> list[str]:
    software = f"All analyses used RLWM Lab {version('rlwm-lab')}"
    if analysis.comparison.empty:
        return [f"{software}."]
    settings = analysis.settings.fit
    by_source: dict[str, list[str]] = {}
    for name in analysis.models:
        by_source.setdefault(MODELS[name].source, []).append(name)
    names = "; ".join(f"{listing(models)} after {source}" for source, models in by_source.items())
    return [
        f"We fitted {counted(len(analysis.models), 'model')} ({names}) to each participant's "
        "learning phase by maximum likelihood.",
        f"Trials with an RT of at most {settings.min_rt_ms:g} ms were skipped."
        if settings.min_rt_ms is not None
        else "",
        "Models were compared by AIC, and by protected exceedance probability with −AIC/2 as the "
        "log evidence." * (len(analysis.models) > 1),
        f"For validation, each participant was simulated {N_RUNS} times on their own sequence, "
        "with their first choice for each picture copied.",
        f"{software} (seed {settings.seed}).",
    ]
