"""The paragraphs of the methods draft that describe the task, as each participant really had it."""

import pandas as pd

from rlwm.common.words import counted, listing
from rlwm.design import Condition, Design, FeedbackRule
from rlwm.results import Results
from rlwm.task.bonus import Bonus

_LAYOUTS_LISTED = 6


def _span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


def tasks(analysis: Results) -> list[list[str]]:
    """A paragraph for each design that someone who counts really had."""
    settings, everyone = analysis.settings, analysis.included(analysis.quality)["participant"]
    known = {
        who: its_version
        for who, its_version in settings.design_versions.items()
        if its_version in settings.designs
    }
    paragraphs = []
    for number, who in everyone.groupby(everyone.map(lambda who: known.get(who, "")), sort=False):
        design = settings.designs.get(str(number), settings.design)
        task = (
            _task(design) + _other_phases(design, analysis, who)
            if design
            else _task_as_seen(analysis, who)
        )
        name = f"Design version {number}" if number else "Other designs"
        paragraphs.append(
            [f"{name} (n = {len(who):,})." if len(who) < len(everyone) else "", *task]
        )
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
    keys, buttons = f"keys ({', '.join(design.keys)})", "buttons on a touch screen"
    answers = {"keys": keys, "touch": buttons, "either": f"{keys} or {buttons}"}[design.responses]
    feedback = "Truthful feedback" if all(r.is_reliable for r in design.rules) else "Feedback"
    lag = f"after {_span(*design.feedback_delay_ms)} ms " if design.feedback_delay_ms[1] else ""
    return [
        "In the reinforcement learning and working memory (RLWM) task, participants learned by "
        f"trial and error which of {design.n_actions} {answers} went with "
        f"each picture. There {'was' if len(sizes) == 1 else 'were'} {blocks}, {order}.",
        f"Each picture was presented {_span(design.presentations, most or design.presentations)} "
        f"times, for {_span(*design.learning_trials)} trials in all.",
        f"A block ended early once every picture had been answered correctly on "
        f"{design.stop_correct} of its last {design.stop_window} presentations."
        if most
        else "",
        f"A fixation cross ({_span(*design.fixation_ms)} ms) preceded the picture, which stayed "
        f"{deadline}. {feedback}{', with a tone,' if design.feedback_tones else ''} followed {lag}"
        f"for {_span(*design.feedback_ms)} ms.",
        f"The conditions were {listing(design.condition_names)}." if design.conditions else "",
        *map(_feedback, design.conditions or design.rules),
        _bonus(design.bonus) if design.bonus else "",
    ]


def _bonus(bonus: Bonus) -> str:
    unit = "point" if bonus.basis == "points" else "percent of accuracy"
    start = f"{bonus.start:g} {bonus.currency} plus " if bonus.start else ""
    return (
        f"A bonus paid {start}{bonus.rate:g} {bonus.currency} for each {unit}, up to "
        f"{bonus.cap:g} {bonus.currency}."
    )


def _feedback(rule: FeedbackRule) -> str:
    where = f"In {rule.name}, good" if isinstance(rule, Condition) else "Good"
    parts = [
        f"followed {rule.good_if_right:.0%} of right answers and {rule.good_if_wrong:.0%} of wrong "
        "ones"
        if not rule.is_reliable
        else "",
        "gave {:g} points, against {:g} for bad".format(*rule.points) if rule.points else "",
        f"paid double on {listing(f'{share:.0%}' for share in rule.double_shares)} of its "
        "occasions, depending on the picture"
        if rule.double_shares
        else "",
    ]
    said = ", and ".join(filter(None, parts))
    return f"{where} feedback {said}." if said else ""


def _other_phases(design: Design, analysis: Results, who: pd.Series) -> list[str]:
    """A study's steps may leave out a phase that its design has, so the data decide."""
    sentences = []
    fewest, most = design.learning_trials
    if n := (~_of(who, analysis.quality)["n_trials"].between(fewest, most)).sum():
        sentences.append(
            f"[Check: the trials of {counted(n, 'participant')} do not fit this design.]"
        )
    if bonus := design.bonus:
        sentences.append(
            f"A bonus of up to {bonus.cap:g} {bonus.currency} depended on {bonus.basis}."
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
        blocks = "all blocks" + (
            " but the first and last" if design.test_skips_first_and_last else ""
        )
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
        f"{_span(n.min(), n.max())} block{'s' if n.max() > 1 else ''} of set size {size}"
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
        "A test phase followed." if len(_of(who, analysis.test_phase_summary)) else "",
        "There was also a go/no-go task." if len(_of(who, analysis.go_no_go_summary)) else "",
        "[Describe the keys, pictures and timing.]",
    ]
